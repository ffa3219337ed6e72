//! What the kernel says of this process and its machine, in the beans where a JVM would say it.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::{Resource, getrlimit};

use crate::{Monitor, Readings};

/// A figure that the kernel withholds is zero.
pub(crate) fn read(readings: &mut Readings, monitor: &Monitor, started: SystemTime) {
    let text = |path| fs::read_to_string(path).unwrap_or_default();
    let (status, memory) = (text("/proc/self/status"), text("/proc/meminfo"));
    let (resident, heap) = (field(&status, "VmRSS:") << 10, field(&status, "RssAnon:") << 10);
    let threads = field(&status, "Threads:");
    let open_files = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count) as i64;
    let max_files = getrlimit(Resource::Nofile).current.map_or(i64::MAX, u64::cast_signed);
    let own_ticks = own_ticks(&text("/proc/self/stat"));
    let cpu_seconds = own_ticks as f64 / rustix::param::clock_ticks_per_second() as f64;
    let (all_ticks, busy_ticks) = machine_ticks(&text("/proc/stat"));
    let load = text("/proc/loadavg").split(' ').next().and_then(|load| load.parse::<f64>().ok());
    let since_epoch = started.duration_since(UNIX_EPOCH).unwrap_or_default();

    readings
        .bean_called("java.lang:type=OperatingSystem".to_owned())
        .attribute("Name", "Linux")
        .attribute(
            "AvailableProcessors",
            std::thread::available_parallelism().map_or(1, usize::from),
        )
        .attribute("SystemLoadAverage", load.unwrap_or(-1.0))
        .attribute("SystemCpuLoad", monitor.load("machine", all_ticks, busy_ticks))
        .attribute("ProcessCpuLoad", monitor.load("process", all_ticks, own_ticks))
        .attribute("ProcessCpuTime", (cpu_seconds * 1e9) as u64)
        .attribute("TotalPhysicalMemorySize", field(&memory, "MemTotal:") << 10)
        .attribute("FreePhysicalMemorySize", field(&memory, "MemFree:") << 10)
        .count("OpenFileDescriptorCount", ("process_open_fds", "Open files."), open_files)
        .count("MaxFileDescriptorCount", ("process_max_fds", "The limit on them."), max_files)
        .sample("process_cpu_seconds_total", "CPU time.", cpu_seconds)
        .sample("process_resident_memory_bytes", "Resident memory.", resident as f64);
    readings
        .bean_called("java.lang:type=Runtime".to_owned())
        .attribute("VmName", "Ironwool")
        .attribute("VmVersion", env!("CARGO_PKG_VERSION"))
        .attribute("StartTime", since_epoch.as_millis() as u64)
        .attribute("Uptime", started.elapsed().unwrap_or_default().as_millis() as u64)
        .sample("process_start_time_seconds", "When it started.", since_epoch.as_secs_f64());
    readings.bean_called("java.lang:type=Threading".to_owned()).count(
        "ThreadCount",
        ("process_threads", "Threads."),
        threads,
    );
    // There is no collector, and the heap may grow to the machine's memory.
    let mebibytes = |bytes: i64| bytes as f64 / 1_048_576.0;
    readings
        .bean("JvmMetrics")
        .attribute("MemHeapUsedM", mebibytes(heap))
        .attribute("MemHeapCommittedM", mebibytes(heap))
        .attribute("MemHeapMaxM", mebibytes(field(&memory, "MemTotal:") << 10))
        .attribute("MemNonHeapUsedM", mebibytes(resident - heap))
        .attribute("GcCount", 0)
        .attribute("GcTimeMillis", 0);
}

fn field(text: &str, name: &str) -> i64 {
    let value = text.lines().find_map(|line| line.strip_prefix(name));
    value.and_then(|value| value.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

/// The program's name, in brackets, may hold spaces. User and system time follow 11 fields later.
fn own_ticks(stat: &str) -> u64 {
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<u64>().ok()).sum()
}

/// All ticks, and those that were neither idle nor spent waiting for a disk.
fn machine_ticks(stat: &str) -> (u64, u64) {
    let fields = stat.lines().next().unwrap_or_default().split_whitespace().skip(1).take(8);
    let ticks = Vec::from_iter(fields.filter_map(|ticks| ticks.parse::<u64>().ok()));
    let all = ticks.iter().sum();
    (all, all - ticks.iter().skip(3).take(2).sum::<u64>())
}
