//! Topologies and failures, on a made-up node.

use std::{
    sync::{
        Arc, Barrier,
        atomic::{AtomicU32, Ordering},
    },
    thread,
    time::Duration,
};

use gridroom_model::Bytes;

use super::{inventory::*, *};

type Checker = Box<dyn Fn(u32) -> Result<Checked, Fault> + Send + Sync>;

struct FakeNode {
    cuda: Result<CudaFacts, Fault>,
    nvml: Result<NvmlFacts, Fault>,
    reaches: fn(u32, u32) -> bool,
    check: Checker,
    contexts: AtomicU32,
    host: Host,
}

impl Hardware for FakeNode {
    fn cuda(&self) -> Result<CudaFacts, Fault> {
        self.cuda.clone()
    }
    fn nvml(&self) -> Result<NvmlFacts, Fault> {
        self.nvml.clone()
    }
    fn peer(&self, from: u32, to: u32) -> Option<Peer> {
        (self.reaches)(from, to).then(Peer::default)
    }
    fn check(&self, device: u32) -> Result<Checked, Fault> {
        self.contexts.fetch_add(1, Ordering::SeqCst);
        (self.check)(device)
    }
    fn host(&self) -> Host {
        self.host.clone()
    }
}

impl FakeNode {
    /// One device for each letter, which is its model. NVML lists them the other way round.
    fn new(models: &str) -> Self {
        let cuda = models.chars().enumerate().map(|(index, model)| {
            let (uuid, properties) = (Some(format!("{index}-abc")), Properties::read(|_| None));
            Ok(CudaDevice { name: model.into(), uuid, pci_address: None, capacity: Bytes::mib(1024), properties })
        });
        let nvml = (0..).zip((0..models.len()).rev()).map(|(index, ordinal)| NvmlDevice {
            index,
            uuid: format!("GPU-{ordinal}-abc"),
            memory: Some(memory(0)),
            processes: Some(Vec::new()),
            ..NvmlDevice::default()
        });
        Self {
            cuda: Ok(CudaFacts { devices: cuda.collect(), ..CudaFacts::default() }),
            nvml: Ok(NvmlFacts { devices: nvml.collect(), ..NvmlFacts::default() }),
            reaches: |_, _| true,
            check: Box::new(|_| Ok(Checked::default())),
            contexts: AtomicU32::new(0),
            host: Host::default(),
        }
    }

    fn properties(&mut self, ordinal: usize) -> &mut Properties {
        &mut self.cuda.as_mut().unwrap().devices[ordinal].as_mut().unwrap().properties
    }

    fn nvml_device(&mut self, index: usize) -> &mut NvmlDevice {
        &mut self.nvml.as_mut().unwrap().devices[index]
    }

    fn list(&self, selection: &Selection) -> Inventory {
        Inventory::take(self, selection).unwrap()
    }
}

fn memory(used: u64) -> Memory {
    let [total, reserved, used, free] = [1000, 100, used, 900 - used].map(Bytes::mib);
    Memory { total, reserved: Some(reserved), used, free }
}

fn fault(kind: FaultKind) -> Fault {
    Fault { kind, message: format!("{kind:?}") }
}

fn only(list: &str) -> Selection {
    Selection { only: Some(list.parse().unwrap()), ..Selection::default() }
}

fn section(inventory: &Inventory, heading: &str) -> Vec<String> {
    let lines = inventory.lines(Detail::Grouped).into_iter().skip_while(|line| line != heading).skip(1);
    lines.map_while(|line| line.strip_prefix("  ").map(String::from)).collect()
}

#[test]
fn neighbours_that_are_alike_share_a_line_and_keep_their_ordinals() {
    let mut node = FakeNode::new("AAAAAAAA");
    node.properties(3).compute_mode = Some(ComputeMode::Prohibited);
    let inventory = node.list(&Selection::default());
    assert_eq!(
        section(&inventory, "Devices"),
        ["[0-2,4-7] A, 1.00 GiB", "[3] left out: its compute mode is prohibited"]
    );
    assert_eq!(inventory.lines(Detail::Each).iter().filter(|line| line.contains("A, 1.00 GiB")).count(), 7);
    assert_eq!(node.contexts.load(Ordering::SeqCst), 0);
    assert_eq!(section(&FakeNode::new("ABA").list(&Selection::default()), "Devices").len(), 3);
}

#[test]
fn links_and_islands_are_counted_among_the_selected_devices() {
    let topology = |reaches: fn(u32, u32) -> bool, list: &str| {
        section(&FakeNode { reaches, ..FakeNode::new("AAAAAAAA") }.list(&only(list)), "Peer-to-peer").concat()
    };
    assert_eq!(topology(|_, _| true, "0-7"), "28 links, 1 island: [0-7]");
    assert_eq!(topology(|a, b| a / 2 == b / 2, "0-3"), "2 links, 2 islands: [0-1], [2-3]");
    assert_eq!(topology(|a, b| a.abs_diff(b) == 1, "0-3"), "3 links, 1 island: [0-3]");
    assert_eq!(topology(|a, b| a.abs_diff(b) == 1, "0,2-3"), "1 link, 2 islands: [0], [2-3]");
    assert_eq!(topology(|a, b| a < b, "0-1"), "0 links, 2 islands: [0], [1]");
}

#[test]
fn cuda_and_nvml_are_paired_by_uuid() {
    let mut node = FakeNode::new("AAA");
    node.nvml_device(0).memory = Some(memory(300));
    node.nvml_device(0).processes = Some(vec![
        Process { pid: 7, name: Some("xcompact".into()), used: Some(Bytes::mib(290)) },
        Process { pid: 8, name: None, used: None },
    ]);
    assert_eq!(
        section(&node.list(&Selection::default()), "Memory"),
        [
            "[0-1] 0 B used, 100 MiB reserved, 900 MiB free; no process listed",
            "[2] 300 MiB used, 100 MiB reserved, 600 MiB free; \
             held by xcompact (pid 7, 290 MiB), a process (pid 8, amount unknown)"
        ]
    );
}

#[test]
fn without_nvml_its_facts_are_unknown_and_the_rest_stays() {
    let inventory =
        FakeNode { nvml: Err(fault(FaultKind::NoDriver)), ..FakeNode::new("AA") }.list(&Selection::default());
    assert_eq!(inventory.fault, None);
    assert_eq!(section(&inventory, "Devices"), ["[0-1] A, 1.00 GiB"]);
    assert_eq!(section(&inventory, "Memory"), ["[0-1] use unknown; processes unknown"]);
    assert_eq!(serde_json::json!(inventory)["devices"][0]["nvml"], serde_json::Value::Null);
}

#[test]
fn a_mig_instance_gets_its_own_figures_not_its_parents() {
    let mut node = FakeNode::new("A");
    *node.nvml_device(0) = NvmlDevice { uuid: "GPU-parent".into(), ..NvmlDevice::default() };
    let instance = NvmlDevice { uuid: "MIG-0-abc".into(), is_mig: true, memory: Some(memory(5)), ..Default::default() };
    node.nvml.as_mut().unwrap().devices.push(instance);
    let inventory = node.list(&Selection::default());
    assert_eq!(section(&inventory, "Devices"), ["[0] A, 1.00 GiB, MIG instance"]);
    assert_eq!(section(&inventory, "Memory"), ["[0] 5 MiB used, 100 MiB reserved, 895 MiB free; processes unknown"]);
}

#[test]
fn an_integrated_gpu_has_the_hosts_memory() {
    let mut node = FakeNode::new("A");
    node.properties(0).integrated = Some(true);
    node.host.available_memory = Some(Bytes::mib(700));
    assert!(section(&node.list(&Selection::default()), "Memory")[0].contains("shared with the CPU, 700 MiB available"));
}

#[test]
fn gpus_hidden_from_cuda_are_pointed_out() {
    let mut node = FakeNode { cuda: Err(fault(FaultKind::NoDevice)), ..FakeNode::new("AA") };
    node.host.cuda_visible_devices = Some(String::new());
    let inventory = node.list(&only("1"));
    assert_eq!(inventory.fault, Some(fault(FaultKind::NoDevice)));
    assert_eq!(
        section(&inventory, "Devices"),
        ["CUDA does not show what nvidia-smi numbers [0-1] (CUDA_VISIBLE_DEVICES is \"\")"]
    );
}

#[test]
fn displays_are_left_out_only_on_request_and_ranks_go_round_the_rest() {
    let mut node = FakeNode::new("AAAA");
    node.properties(0).kernel_watchdog = Some(true);
    node.nvml_device(1).display_active = Some(true);
    node.properties(1).compute_mode = Some(ComputeMode::ExclusiveProcess);
    assert_eq!(node.list(&Selection::default()).ranks, [0, 1, 2, 3]);
    let inventory = node.list(&Selection { only: None, without_displays: true, ranks: Some(3) });
    assert_eq!(
        section(&inventory, "Local ranks"),
        [
            "0 on [1], 1 on [3], 2 on [1]",
            "with CUDA_VISIBLE_DEVICES=GPU-1-abc,GPU-3-abc",
            "Warning: [1] in exclusive mode will refuse a second rank"
        ]
    );
}

#[test]
fn nearby_cpus_are_set_against_the_jobs_own() {
    let mut node = FakeNode::new("AA");
    node.nvml_device(1).cpus = Some(IndexSet::from_words([0xf, 0xf]));
    node.nvml_device(0).cpus = Some(IndexSet::from_words([0xf0]));
    node.host.allowed_cpus = Some("2-3".parse().unwrap());
    assert_eq!(
        section(&node.list(&Selection::default()), "Nearby CPUs"),
        ["[0] 0-3,64-67, of which this process may use 2-3", "[1] 4-7, of which this process may use none"]
    );
}

#[test]
fn a_selection_is_read_as_a_list_or_a_mask_and_must_exist() {
    assert_eq!(IndexSet::from_mask("0xF7"), "[0-2, 4-7]".parse());
    for bad in ["", "2-1", "a", "0-4000000000", "-1"] {
        assert!(bad.parse::<IndexSet>().is_err(), "{bad}");
    }
    let error = Inventory::take(&FakeNode::new("AA"), &only("1-2")).unwrap_err();
    assert_eq!(error.message, "there is no device 2; CUDA shows [0-1]");
}

#[test]
fn a_lost_device_costs_only_its_own_line() {
    let mut node = FakeNode::new("AAA");
    node.cuda.as_mut().unwrap().devices[1] = Err(fault(FaultKind::Other));
    assert_eq!(
        section(&node.list(&Selection::default()), "Devices")[..2],
        ["[0,2] A, 1.00 GiB", "[1] left out: Other"]
    );
}

#[test]
fn devices_are_checked_at_once_and_busy_is_not_broken() {
    // No check returns until all three have begun.
    let together = Barrier::new(3);
    let check = move |device| {
        together.wait();
        [Ok(Checked::default()), Err(fault(FaultKind::Busy)), Err(fault(FaultKind::Other))][device as usize].clone()
    };
    let node: Arc<dyn Hardware> = Arc::new(FakeNode { check: Box::new(check), ..FakeNode::new("AAAA") });
    let mut inventory = Inventory::take(node.as_ref(), &only("0-2")).unwrap();
    inventory.check(&node, Duration::from_secs(60));
    assert_eq!(
        section(&inventory, "Check"),
        ["[0] passed; 0 B free beside a context", "[1] not tested: Busy", "[2] FAILED: Other"]
    );
    assert_eq!(inventory.failed().to_string(), "1-2");
}

#[test]
fn a_device_that_hangs_fails_its_check() {
    let hang = |_| loop {
        thread::park();
    };
    let node: Arc<dyn Hardware> = Arc::new(FakeNode { check: Box::new(hang), ..FakeNode::new("A") });
    let mut inventory = Inventory::take(node.as_ref(), &Selection::default()).unwrap();
    inventory.check(&node, Duration::from_millis(20));
    assert!(section(&inventory, "Check")[0].starts_with("[0] FAILED: it gave no answer"));
}
