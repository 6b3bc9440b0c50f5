//! What this machine has: memory and GPUs.

use std::fs;

use sysinfo::{MemoryRefreshKind, System};

use crate::units::MIB;

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub name: String,
    pub bytes: u64,
}

impl Device {
    /// Reads `--list-devices`. An entry without memory, such as BLAS, is no GPU.
    pub fn parse_list(text: &str) -> Vec<Self> {
        let device = |line: &str| {
            let (name, sizes) = line.trim().rsplit_once(" (")?;
            let mib: u64 = sizes.split_once(" MiB")?.0.parse().ok()?;
            (mib > 0 && !name.contains("llvmpipe")).then(|| Self {
                name: name.to_owned(),
                bytes: mib.saturating_mul(MIB),
            })
        };
        text.lines()
            .skip_while(|line| !line.starts_with("Available devices"))
            .filter_map(device)
            .collect()
    }

    /// Whether its memory is the machine's own RAM. The engine does not say, so this goes by the name.
    pub fn shares_ram(&self) -> bool {
        let integrated = [
            "Apple",
            "Metal",
            "MTL",
            "Iris",
            "UHD",
            "Radeon Graphics",
            "Radeon(TM) Graphics",
            "S Graphics",
            "GB10",
        ];
        integrated.iter().any(|mark| self.name.contains(mark))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// Physical memory, or the container's limit if that is lower.
    pub ram: u64,
    pub devices: Vec<Device>,
}

impl Machine {
    pub fn with(devices: Vec<Device>) -> Self {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let limit = system
            .cgroup_limits()
            .map_or(u64::MAX, |limits| limits.total_memory);
        Self {
            ram: system.total_memory().min(limit),
            devices,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gpu {
    Nvidia,
    Amd,
    Intel,
    Apple,
}

/// The best GPU that the hardware has, whether or not an engine can use it.
pub fn gpu_hardware() -> Option<Gpu> {
    if cfg!(all(target_os = "macos", target_arch = "aarch64")) {
        return Some(Gpu::Apple);
    }
    if fs::exists("/dev/nvidiactl").unwrap_or(false) {
        return Some(Gpu::Nvidia);
    }
    let cards = fs::read_dir("/sys/class/drm")
        .into_iter()
        .flatten()
        .flatten();
    let vendors: String = cards
        .filter_map(|card| fs::read_to_string(card.path().join("device/vendor")).ok())
        .collect();
    let known = [
        ("0x10de", Gpu::Nvidia),
        ("0x1002", Gpu::Amd),
        ("0x8086", Gpu::Intel),
    ];
    known
        .into_iter()
        .find(|(id, _)| vendors.contains(id))
        .map(|(_, gpu)| gpu)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_devices_with_memory_are_gpus() {
        let text = "ggml_cuda_init: found (1 MiB\nAvailable devices:\n  BLAS: MKL (0 MiB, 0 MiB free)\n  \
                    Vulkan0: AMD Radeon RX 7900 XTX (RADV NAVI31) (24560 MiB, 24000 MiB free)\n";
        let name = "Vulkan0: AMD Radeon RX 7900 XTX (RADV NAVI31)".into();
        assert_eq!(
            Device::parse_list(text),
            [Device {
                name,
                bytes: 24560 * MIB
            }]
        );
    }
}
