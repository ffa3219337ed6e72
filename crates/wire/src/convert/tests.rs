//! Round trips of seeded random messages, which are made from the declarations in `proto/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::Duration;

use fastrand::Rng;
use ironwool_model::*;
use prost::Message;
use protox::prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value,
};

use super::{Decoded, Wire};
use crate::*;

static DECLARATIONS: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/proto");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    protox::Compiler::new([folder]).unwrap().open_files(files).unwrap().descriptor_pool()
});

/// Makes messages. A careless sender leaves fields out, and fills others with extreme values.
struct Sender {
    random: Rng,
    careless: bool,
}

impl Sender {
    fn message(&mut self, declared: &MessageDescriptor, depth: usize) -> DynamicMessage {
        let mut message = DynamicMessage::new(declared.clone());
        for field in declared.fields() {
            if field.is_list() {
                let length = self.random.usize(..if depth < 4 { 3 } else { 1 });
                let values = (0..length).map(|_| self.value(&field, depth)).collect();
                message.set_field(&field, Value::List(values));
            } else if !self.slips() {
                message.set_field(&field, self.value(&field, depth));
            }
        }
        message
    }

    fn slips(&mut self) -> bool {
        self.careless && self.random.u8(..12) == 0
    }

    fn value(&mut self, field: &FieldDescriptor, depth: usize) -> Value {
        let slips = self.slips();
        let extreme = self.random.choice([i64::MIN, -1, 0, i64::MAX]).unwrap();
        let number = if slips { extreme } else { self.random.i64(1..60_000) };
        match field.kind() {
            Kind::Message(declared) => Value::Message(self.message(&declared, depth + 1)),
            Kind::Enum(_) if slips => Value::EnumNumber(99),
            Kind::Enum(declared) => {
                Value::EnumNumber(self.random.choice(declared.values()).unwrap().number())
            }
            Kind::String if slips => Value::String(String::new()),
            Kind::String if field.name() == "units" => Value::String("Ki".into()),
            Kind::String => Value::String(format!("é:{number}")),
            Kind::Bytes => Value::Bytes(number.to_be_bytes().to_vec().into()),
            Kind::Bool => Value::Bool(self.random.bool()),
            Kind::Float => Value::F32(number as f32),
            Kind::Int32 => Value::I32(number.clamp(i32::MIN.into(), i32::MAX.into()) as i32),
            Kind::Uint32 => Value::U32(number as u32),
            Kind::Int64 => Value::I64(number),
            Kind::Uint64 => Value::U64(number as u64),
            other => panic!("no values for {other:?}"),
        }
    }
}

fn receive<M: Wire<W>, W: Message + Default>(bytes: &[u8]) -> Decoded<M> {
    M::decode(W::decode(bytes).unwrap())
}

fn check<M: Wire<W> + Clone + PartialEq + Debug, W: Message + Default>(name: &str) {
    let declared = DECLARATIONS.get_message_by_name(&format!("yarn.{name}")).unwrap();
    let sent = |seed, careless| {
        Sender { random: Rng::with_seed(seed), careless }.message(&declared, 0).encode_to_vec()
    };
    let trip = |value: &M| receive::<M, W>(&value.clone().encode().encode_to_vec()).unwrap();
    for seed in 0..16 {
        let value = receive::<M, W>(&sent(seed, false)).expect(name);
        assert_eq!(trip(&value), value, "{name}, seed {seed}");
        // Sending may fill in what the careless sender left out, but only once.
        if let Ok(value) = receive::<M, W>(&sent(seed, true)).as_ref().map(trip) {
            assert_eq!(trip(&value), value, "{name}, careless, seed {seed}");
        }
    }
}

macro_rules! check {
    ($($model:ty = $message:ident,)+) => {
        $(check::<$model, pb::$message>(stringify!($message));)+
    };
}

#[test]
fn a_clients_calls_survive_the_trip() {
    check! {
        NewApplication = NewApplicationReply,
        Submission = SubmitRequest,
        KillRequest = KillRequest,
        MoveRequest = MoveRequest,
        PriorityRequest = PriorityRequest,
        LifetimeRequest = TimeoutsRequest,
        SignalRequest = SignalRequest,
        ApplicationFilter = ApplicationFilter,
        Vec<ApplicationReport> = ApplicationsReply,
        Vec<AttemptReport> = AttemptsReply,
        Vec<ContainerReport> = ContainersReply,
        ClusterMetrics = MetricsReply,
        BTreeSet<NodeState> = NodesRequest,
        Vec<NodeReport> = NodesReply,
        QueueQuery = QueueRequest,
        Option<QueueInfo> = QueueReply,
        Vec<QueueRights> = QueueRightsReply,
        BTreeMap<String, Resource> = ProfilesReply,
        Timestamp = RenewalReply,
        ReserveRequest = ReserveRequest,
        RedefineRequest = RedefineRequest,
        ReservationsRequest = ReservationsRequest,
        Vec<Reservation> = ReservationsReply,
        Vec<NodeLabel> = LabelsReply,
        BTreeMap<NodeId, BTreeSet<String>> = LabelsByNodeReply,
        BTreeMap<String, BTreeSet<NodeId>> = NodesByLabelReply,
        BTreeSet<NodeAttributeKey> = AttributesReply,
        BTreeMap<String, Vec<NodeAttribute>> = AttributesByHostReply,
        HostsByAttribute = HostsByAttributeReply,
        LabelChange = ReplaceLabelsRequest,
        AttributeChange = MapAttributesRequest,
        WatchRequest = WatchApplicationRequest,
        Explanation = Explanation,
    }
}

#[test]
fn a_masters_calls_survive_the_trip() {
    check! {
        MasterRegistration = RegisterMasterRequest,
        MasterWelcome = RegisterMasterReply,
        AllocateRequest = AllocateRequest,
        AllocateResponse = AllocateReply,
        MasterFarewell = FinishMasterRequest,
        Duration = AwaitNewsRequest,
        Vec<StartRequest> = StartRequest,
        StartOutcomes = StartReply,
        Outcomes = BatchReply,
        Outcomes<ContainerStatus> = StatusesReply,
        Outcomes<Localizations> = LocalizationsReply,
        LocalizeRequest = LocalizeRequest,
        ReinitializeRequest = ReinitializeRequest,
    }
}

#[test]
fn a_nodes_calls_survive_the_trip() {
    check! {
        NodeRegistration = RegisterNodeRequest,
        NodeWelcome = RegisterNodeReply,
        Heartbeat = HeartbeatRequest,
        NodeOrders = HeartbeatReply,
        AwaitOrdersRequest = AwaitOrdersRequest,
    }
}

#[test]
fn token_identifiers_survive_the_trip() {
    check! {
        MasterTokenIdentifier = MasterTokenIdentifier,
        NodeTokenIdentifier = NodeTokenIdentifier,
        ContainerTokenIdentifier = ContainerTokenIdentifier,
        ClientTokenIdentifier = ClientTokenIdentifier,
        DelegationTokenIdentifier = DelegationTokenIdentifier,
    }
}

#[test]
fn only_an_unmanaged_submission_may_lack_a_launch_context() {
    let without_launch = |unmanaged| {
        let wire = pb::Submission { unmanaged: Some(unmanaged), ..Default::default() };
        submission_from_bytes(&wire.encode_to_vec())
    };
    assert!(without_launch(true).is_ok());
    assert!(without_launch(false).unwrap_err().to_string().contains("launch"));
}

#[test]
fn a_stored_submission_comes_back_whole_unless_it_is_cut_short() {
    let declared = DECLARATIONS.get_message_by_name("yarn.Submission").unwrap();
    let sent = Sender { random: Rng::with_seed(1), careless: false }.message(&declared, 0);
    let submission = submission_from_bytes(&sent.encode_to_vec()).unwrap();
    let stored = submission_to_bytes(submission.clone());
    assert_eq!(submission_from_bytes(&stored), Ok(submission));
    assert!(submission_from_bytes(&stored[..stored.len() - 1]).is_err());
}

fn allocate_with(change: impl FnOnce(&mut pb::Ask)) -> Decoded<AllocateRequest> {
    let mut ask = ResourceRequest::anywhere(Resource::new(512, 1), 1).encode();
    change(&mut ask);
    pb::AllocateRequest { asks: vec![ask], ..Default::default() }.try_into()
}

fn with_disk(value: i64, units: &str) -> Decoded<AllocateRequest> {
    let (key, units) = ("disk".to_owned(), Some(units.to_owned()));
    let disk = pb::ResourceValue { key, value: Some(value), units, kind: None };
    allocate_with(|ask| ask.capability.as_mut().unwrap().values.push(disk))
}

#[test]
fn an_error_names_the_field_by_its_whole_path() {
    let error = allocate_with(|ask| ask.capability = None).unwrap_err();
    assert_eq!(error.to_string(), "the field asks.capability is missing");

    let error = allocate_with(|ask| ask.execution.as_mut().unwrap().execution_type = Some(3));
    assert_eq!(
        error.unwrap_err().to_string(),
        "the field asks.execution.execution_type has the unknown value 3"
    );

    let node = pb::NodeId { host: Some("worker".into()), port: Some(70_000) };
    let error = NodeId::try_from(pb::AboutNode { node: Some(node) }).unwrap_err();
    assert_eq!(error.to_string(), "the field node.port is 70000, which is no port");
}

#[test]
fn an_absent_field_reads_as_its_declared_default() {
    let sparse = allocate_with(|ask| (ask.request_id, ask.relax_locality) = (None, None)).unwrap();
    assert_eq!((sparse.asks[0].request_id, sparse.asks[0].relax_locality), (-1, true));

    let id = Some(ContainerId::default().encode());
    let status = pb::ContainerStatus { id, state: Some(2), ..Default::default() };
    let status: ContainerStatus = Wire::decode(status).unwrap();
    assert_eq!((status.exit_status, &*status.diagnostics), (ExitStatus::INVALID, "N/A"));
}

#[test]
fn an_absent_message_that_is_labelled_required_is_noticed() {
    let error = receive::<MoveRequest, pb::MoveRequest>(b"").unwrap_err();
    assert_eq!(error.to_string(), "the field application.cluster_timestamp is missing");
}

#[test]
fn units_are_multiplied_out_and_an_unknown_one_is_refused() {
    let disk = |value, units| with_disk(value, units).unwrap().asks[0].resource.get("disk");
    assert_eq!([disk(2, "Ki"), disk(2, "k"), disk(i64::MAX, "Gi")], [2048, 2000, i64::MAX]);
    assert_eq!(
        with_disk(2, "gb").unwrap_err().to_string(),
        r#"the field asks.capability gives "disk" in the unsupported unit "gb""#
    );
}

#[test]
fn a_resource_has_memory_and_cores_in_their_fields_and_only_other_types_in_its_list() {
    let wire: pb::Resource = Resource::new(512, 2).with("yarn.io/gpu", 1).encode();
    let values = Vec::from_iter(wire.values.iter().map(|of| (&*of.key, of.value(), of.units())));
    assert_eq!(values, [("yarn.io/gpu", 1, "")]);
    assert_eq!((wire.memory, wire.cores), (Some(512), Some(2)));
}

#[test]
fn empty_credentials_are_left_out() {
    let wire: pb::LaunchContext = LaunchContext::default().encode();
    assert_eq!((wire.tokens, wire.tokens_conf), (None, None));
}
