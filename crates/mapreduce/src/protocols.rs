//! The client protocol of a job's master, and the history server's, which has another name.

use crate::pb;

ironwool_hadoop_rpc::protocol! {
    /// What a client asks of a running job.
    pub(crate) protocol("org.apache.hadoop.mapreduce.v2.api.MRClientProtocolPB", version = 1) {
        client MasterClient;
        service MasterService;

        /// The job's state and progress.
        report = "getJobReport"(pb::AboutJob) -> pb::JobReply;
        /// The sums of its tasks' counters, and its own.
        counters = "getCounters"(pb::AboutJob) -> pb::CountersReply;
        /// Its tasks of one kind.
        tasks = "getTaskReports"(pb::TasksRequest) -> pb::TasksReply;
        /// The attempts that have ended, in that order.
        ends = "getTaskAttemptCompletionEvents"(pb::EndsRequest) -> pb::EndsReply;
        /// What went wrong in an attempt.
        diagnostics = "getDiagnostics"(pb::AboutAttempt) -> pb::DiagnosticsReply;
        /// Starts to end the job.
        kill = "killJob"(pb::AboutJob) -> pb::Nothing;
        /// Ends an attempt, without counting it against its task.
        kill_attempt = "killTaskAttempt"(pb::AboutAttempt) -> pb::Nothing;
        /// Ends an attempt as a failure.
        fail_attempt = "failTaskAttempt"(pb::AboutAttempt) -> pb::Nothing;
    }
}

ironwool_hadoop_rpc::protocol! {
    /// What a client asks about a job that has ended.
    pub(crate) protocol("org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB", version = 1) {
        client HistoryClient;
        service HistoryService;

        /// How the job ended.
        report = "getJobReport"(pb::AboutJob) -> pb::JobReply;
        /// Its last counters.
        counters = "getCounters"(pb::AboutJob) -> pb::CountersReply;
        /// Its tasks of one kind.
        tasks = "getTaskReports"(pb::TasksRequest) -> pb::TasksReply;
        /// Its attempts, in the order of their ends.
        ends = "getTaskAttemptCompletionEvents"(pb::EndsRequest) -> pb::EndsReply;
        /// What went wrong in an attempt.
        diagnostics = "getDiagnostics"(pb::AboutAttempt) -> pb::DiagnosticsReply;
        /// A token with which a job's tasks can ask this server.
        token = "getDelegationToken"(pb::TokenRequest) -> pb::TokenReply;
    }
}
