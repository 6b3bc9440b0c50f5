//! The check of what else the machine is doing: swapping, and other programs' work.

use std::time::Duration;

use do_something_launcher::units::{MIB, size};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::check::CheckId;
use super::report::Report;

/// How long the machine is watched, while our own requests rest.
const SAMPLE: Duration = Duration::from_millis(500);
/// From this many busy cores on, llama.cpp's threads wait for each other.
const BUSY_CORES: f32 = 0.5;
/// With less of the RAM available than this, the system takes pages from the model.
const LEAST_AVAILABLE_SHARE: f64 = 0.05;
/// Swap that holds less than this is not worth a word.
const LEAST_SWAP: u64 = 256 * MIB;

#[derive(Default)]
struct Load {
    busy_cores: f32,
    /// The name and pid of the process that used the CPU most.
    busiest: String,
    ram: u64,
    available_ram: u64,
    used_swap: u64,
}

/// What is wrong, and its fix.
type Finding = (String, &'static str);

impl Load {
    async fn measure() -> Self {
        let mut system = System::new();
        refresh_cpu(&mut system);
        tokio::time::sleep(SAMPLE).await;
        refresh_cpu(&mut system);
        system.refresh_memory();
        let mut others: Vec<_> = system.processes().values().collect();
        others.retain(|process| process.pid().as_u32() != std::process::id());
        let busiest = others
            .iter()
            .max_by(|a, b| a.cpu_usage().total_cmp(&b.cpu_usage()));
        Self {
            busy_cores: others
                .iter()
                .map(|process| process.cpu_usage())
                .sum::<f32>()
                / 100.0,
            busiest: busiest
                .map(|process| format!("{} (pid {})", process.name().display(), process.pid()))
                .unwrap_or_default(),
            ram: system.total_memory(),
            available_ram: system.available_memory(),
            used_swap: system.used_swap(),
        }
    }

    fn finding(&self) -> Option<Finding> {
        if (self.available_ram as f64) < self.ram as f64 * LEAST_AVAILABLE_SHARE {
            let mut detail = format!("Only {} of memory is available", size(self.available_ram));
            if self.used_swap >= LEAST_SWAP {
                detail += &format!(", and the system is swapping ({})", size(self.used_swap));
            }
            let fix = "Close other programs, lower `server.context`, or choose a smaller model.";
            return Some((detail, fix));
        }
        (self.busy_cores >= BUSY_CORES).then(|| {
            let detail = format!(
                "Other work keeps {:.1} core(s) busy, most of all {}",
                self.busy_cores, self.busiest
            );
            let fix = "Pause that work. If it is always there, run `do-something tune` beside it.";
            (detail, fix)
        })
    }
}

fn refresh_cpu(system: &mut System) {
    let wanted = ProcessRefreshKind::nothing().with_cpu().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
}

pub async fn check(report: &Report<'_>) {
    report.progress("Watching the machine");
    let load = Load::measure().await;
    match load.finding() {
        Some((detail, fix)) => report.warn(CheckId::Load, &detail, fix),
        None => {
            let available = size(load.available_ram);
            report.ok(
                CheckId::Load,
                &format!("The CPU is free, and {available} of memory"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use do_something_launcher::units::GIB;

    use super::*;

    fn quiet() -> Load {
        Load {
            ram: 16 * GIB,
            available_ram: 8 * GIB,
            ..Load::default()
        }
    }

    #[test]
    fn old_pages_in_swap_are_no_finding() {
        let load = Load {
            used_swap: GIB,
            ..quiet()
        };
        assert_eq!(load.finding(), None);
    }

    #[test]
    fn swap_with_no_memory_left_is_swapping() {
        let load = Load {
            used_swap: GIB,
            available_ram: 100 * MIB,
            ..quiet()
        };
        assert!(load.finding().unwrap().0.contains("is swapping (1.1 GB)"));
    }

    #[test]
    fn the_busiest_program_is_named() {
        let load = Load {
            busy_cores: 1.0,
            busiest: "cc (pid 7)".into(),
            ..quiet()
        };
        let expected = "Other work keeps 1.0 core(s) busy, most of all cc (pid 7)";
        assert_eq!(load.finding().unwrap().0, expected);
    }
}
