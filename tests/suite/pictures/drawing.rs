use super::staged::*;
use reduction_lab::finding::*;
use reduction_lab::picture::sweep::*;
use reduction_lab::picture::trace::*;
#[test]
fn dump() {
    let mut scenes = vec![];
    for n in [12usize, 96] {
        let mut s = Stage::new("cache", n);
        for t in 0..n {
            s.store(t as u32, &[], t as i64);
            s.slots[t].value = ((t * 7 % 13 + 4) as i32).into();
            s.slots[t].dropped = t % 3 == 2;
        }
        s.barrier();
        let mut k = n / 2;
        while k > 0 {
            for t in 0..k {
                s.store(t as u32, &[t as i64, (t + k) as i64], t as i64);
            }
            s.barrier();
            k /= 2;
        }
        s.barrier();
        let l = s.trace.steps.last_mut().unwrap();
        l.barrier = None;
        l.accesses.push(reduction_lab::check::trace::Access {
            thread: 0,
            array: 0,
            slot: 0,
            writes: false,
            span: None,
        });
        let mut src = reduction_lab::source::Sources::default();
        src.insert(FILE, "    cache[t] += cache[t + stride];\n    __syncthreads();\n}\n\nif (t == 0) out[0] = cache[0];");
        let c = Caption {
            title: format!("tree · buggy · 1000 values · {n} threads a block"),
            variant: "buggy".into(),
            block: n as u32,
            outcome: "Wrong: 200, where the reference is 300.".into(),
            correct: Some(false),
            findings: vec![Finding::error(
                Kind::DroppedInput,
                "333 of 1000 inputs never reach the result: elements 2, 5, 8, …",
            )],
            whereabouts: "Block 0 of 6, in launch 0 of `reductionSum`.".into(),
        };
        let sc = Scene::new(c, &s.trace, src, &[]).unwrap();
        println!("{}", anstream::adapter::strip_str(&sc.to_text(100)));
        std::fs::write(format!("/tmp/pic/t{n}.svg"), sc.to_svg()).unwrap();
        scenes.push(sc);
    }
    std::fs::write("/tmp/pic/p.html", page("tree", &scenes)).unwrap();
    let m = Map::survey::<()>(
        "tree · buggy".into(),
        Axis::new([32, 64, 256, 1024, 2048, 4096, 1, 33, 100, 1000, 1001, 1500, 3072]),
        Axis::new([32, 64, 128, 256, 512, 1024, 24, 48, 96, 100, 192, 384, 1000]),
        |n, b| {
            Ok(Cell::new(
                n,
                b,
                b.is_power_of_two() || n < 10,
                &if n % 2 == 1 { vec![Finding::error(Kind::DroppedInput, "")] } else { vec![] },
            ))
        },
    )
    .unwrap();
    println!("{}", anstream::adapter::strip_str(&m.to_text(100)));
    std::fs::write("/tmp/pic/s.svg", m.to_svg()).unwrap();
}
