#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "sim/machine/address.hpp"

namespace b200sim::machine {

/// The limits of a simulated card, as its maker publishes them or a device query reports them.
struct DeviceSpec {
  std::string_view id;    ///< as `--device` takes it
  std::string_view name;  ///< as cudaGetDeviceProperties gives it
  uint32_t major;
  uint32_t minor;
  uint32_t sms;
  uint64_t memory_bytes;
  uint64_t l2_bytes;
  uint32_t clock_khz;
  uint32_t threads_per_cta = 1024;
  uint32_t threads_per_sm = 2048;
  uint32_t ctas_per_sm = 32;
  uint32_t registers_per_sm = 65536;
  uint32_t shared_per_sm = 233472;
  uint32_t shared_per_cta = 232448;
  uint32_t shared_without_opt_in = 49152;
  uint32_t portable_cluster_ctas = 8;
  uint32_t cluster_ctas = 16;

  bool has_tcgen05() const { return major == 10; }
  bool has_launch_control() const { return major >= 10; }
  bool has_wgmma() const { return major == 9; }

  /// How many such CTAs one SM holds. `lanes` counts whole warps, and `shared_bytes` includes the system's part.
  uint64_t ctas_that_fit(uint64_t lanes, uint64_t registers_per_thread, uint64_t shared_bytes) const {
    return std::min({uint64_t{ctas_per_sm}, threads_per_sm / lanes,
                     registers_per_sm / (lanes * round_up(registers_per_thread, 8)),
                     shared_per_sm / round_up(shared_bytes, 128)});
  }
};

inline constexpr DeviceSpec kB200{"b200", "NVIDIA B200 (simulated)", 10, 0, 148, 180ULL << 30, 132644864, 1965000};
inline constexpr DeviceSpec kH100{"h100", "NVIDIA H100 (simulated)", 9, 0, 132, 80ULL << 30, 50 << 20, 1980000};

}  // namespace b200sim::machine
