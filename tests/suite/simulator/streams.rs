//! Which accesses two launches can make at once.

use reduction_lab::device::{Simulator, SimulatorOptions};
use reduction_lab::engine::observers::accesses::{AccessRecorder, Accesses};
use reduction_lab::engine::sim::{Event, Memory, Observer};

use super::kernel;

#[derive(Default)]
struct Recording {
    open: Option<AccessRecorder>,
    finished: Accesses,
}

impl Observer for Recording {
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(..) => self.open = Some(AccessRecorder::new(memory)),
            Event::LaunchEnded(_) => self.finished = self.open.take().unwrap().finish(),
            _ => self.open.observe(event, memory),
        }
    }
}

fn conflict(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|body| {
        let mut simulator =
            Simulator::with_observer(SimulatorOptions::default(), Recording::default());
        kernel(1, 1, body).drive(&mut simulator).unwrap();
        simulator.observer().finished.clone()
    });
    one.conflict(&other).is_some()
}

const ADD: &str = "red.global.add.u32 [%out], 1;";

#[test]
fn a_read_that_an_atomic_checks_may_run_beside_atomics_but_not_stores() {
    let retry =
        "RETRY: mov.u32 %r1, %r0; add.u32 %r2, %r1, 2; atom.global.cas.b32 %r0, [%out], %r1, %r2;
        setp.ne.u32 %p0, %r0, %r1; @%p0 bra RETRY;";
    let look = "setp.gt.u32 %p0, %t, %r0; @%p0 atom.global.max.u32 %r1, [%out], %t;";
    for load in ["ld.global", "ld.volatile.global", "ld.relaxed.gpu.global"] {
        for then in [retry, look] {
            let body = format!("{load}.u32 %r0, [%out]; {then}");
            assert!(!conflict(&body, &body) && !conflict(&body, ADD), "{body}");
            assert!(conflict(&body, "st.global.u32 [%out], 1;"), "{body}");
        }
    }
    let only_looks = format!("ld.global.u32 %r0, [%out]; {look}");
    assert!(!conflict(&only_looks, "ld.global.u32 %r0, [%out];"));
    let uses_it = format!("ld.global.u32 %r0, [%out]; st.global.u32 [%in], %r0; {retry}");
    assert!(conflict(&uses_it, ADD));
}

#[test]
fn atomic_loads_and_stores_are_atomic_and_volatile_data_is_not() {
    assert!(!conflict("st.relaxed.gpu.global.u32 [%out], 1;", ADD));
    assert!(conflict("st.volatile.global.u32 [%out], 1;", ADD));
    assert!(conflict("ld.volatile.global.u32 %r0, [%out]; st.global.u32 [%in], %r0;", ADD));
}
