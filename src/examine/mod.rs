//! Works out how to launch a stranger's kernel, and looks for a case that breaks it.
