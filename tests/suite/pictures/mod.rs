mod drawing;
mod staged;
