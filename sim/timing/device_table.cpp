// Where each value comes from:
//   measured   on an H100 SXM by tests/benchmarks/micro, whose output is h100.txt there
//   carried    over from the H100, for want of a B200 figure
//   ptxas      the stall counts and instruction sequences that ptxas 13.0 emits
//   SA         SemiAnalysisAI/microbench-blackwell at 9a068d8, measured on a B200
//   fitted     to the published speed of the ladder's odd stages; docs/timing.md says how
//   assumed    a guess
#include "sim/timing/device_table.hpp"

#include <algorithm>

namespace b200sim::timing {
namespace {

constexpr DeviceTable kH100Table{
    .fp32 = {Pipe::fma, 1, 4},              // measured
    .half = {Pipe::fma, 1, 8},              // measured
    .integer_multiply = {Pipe::fma, 2, 4},  // measured
    .alu = {Pipe::alu, 2, 4},               // measured, with max, setp, selp and the packing cvt on this pipe
    .mufu = {Pipe::mufu, 8, 17},            // measured, with the other conversions on this pipe
    .fp64 = {Pipe::fp64, 2, 12},            // measured, less the move
    .shuffle = {Pipe::shuffle, 4, 26},      // measured
    .vote = {Pipe::alu, 2, 13},             // measured
    .warp_mma = {Pipe::tensor, 7, 31},      // measured
    .has_three_input_max = false,           // ptxas

    .predicate_to_branch = 9,  // ptxas; these three add up to the measured loop
    .branch = 5,               // ptxas
    .taken_branch = 6,         // measured

    .mbarrier_arrive_stall = 12,   // measured
    .mbarrier_arrive_latency = 6,  // measured: a hand-off less a wait that passes
    .mbarrier_wait = 26,           // measured: a wait that passes, less its branch
    .named_barrier = 9,            // measured
    .named_barrier_per_warp = 2,   // measured
    .remote_latency = 45,          // measured: a relaxed cluster barrier less a CTA's
    .cta_fence = 22,               // measured
    .device_fence = 675,           // measured: what release adds to a cluster barrier

    .shared_latency = 23,             // measured
    .l1_latency = 36,                 // measured, less the address arithmetic
    .l2_latency = 273,                // measured, likewise
    .hbm_latency = 680,               // measured, likewise
    .shared_bytes_per_clock = 128,    // 32 banks of 4 bytes
    .load_bytes_per_clock = 104,      // measured: TMA on one SM
    .store_bytes_per_clock = 32,      // measured
    .store_clocks_per_line = 2,       // measured
    .l2_bytes_per_clock = 4000,       // measured: TMA on every SM
    .hbm_bytes_per_second = 3.35e12,  // NVIDIA's data sheet

    .tma_issue_stall = 16,    // measured
    .tma_clocks_per_row = 1,  // measured
    .tma_queue = 4,           // measured
    .tma_latency = 280,       // measured

    .mma_issue_stall = 12,        // measured
    .mma_queue = 8,               // measured
    .mma_latency = 50,            // measured, less the loop
    .mma_shared_a_latency = 8,    // measured
    .wgmma_register_period = 32,  // assumed
    .wgmma_register_clocks = 16,  // measured: beside a wgmma, other warps compute at half speed

    .cta_launch = 315,              // measured
    .kernel_launch_seconds = 4e-6,  // measured

    .boost_ghz = 1.98,         // the card's highest clock
    .tensor_ghz = 1.785,       // measured after a second of load
    .knee_utilisation = 0.64,  // measured likewise
    .saturated_ghz = 1.655,    // measured likewise
};

constexpr DeviceTable kB200Table{
    .fp32 = kH100Table.fp32,                          // carried; ptxas agrees
    .fp32x2 = {Pipe::fma, 2, 4},                      // ptxas
    .half = kH100Table.half,                          // carried
    .integer_multiply = kH100Table.integer_multiply,  // carried
    .alu = kH100Table.alu,                            // carried; ptxas agrees
    .mufu = kH100Table.mufu,                          // carried; the FlashAttention-4 paper gives the same rate
    .fp64 = kH100Table.fp64,                          // carried
    .shuffle = kH100Table.shuffle,                    // carried
    .vote = kH100Table.vote,                          // carried
    .warp_mma = kH100Table.warp_mma,                  // carried
    .has_three_input_max = true,                      // ptxas

    .predicate_to_branch = kH100Table.predicate_to_branch,  // carried
    .branch = kH100Table.branch,                            // carried; ptxas agrees
    .taken_branch = kH100Table.taken_branch,                // carried

    .mbarrier_arrive_stall = kH100Table.mbarrier_arrive_stall,      // carried
    .mbarrier_arrive_latency = kH100Table.mbarrier_arrive_latency,  // carried
    .mbarrier_wait = kH100Table.mbarrier_wait,                      // carried
    .named_barrier = kH100Table.named_barrier,                      // carried
    .named_barrier_per_warp = kH100Table.named_barrier_per_warp,    // carried
    .remote_latency = kH100Table.remote_latency,                    // carried
    .cta_fence = kH100Table.cta_fence,                              // carried
    .device_fence = kH100Table.device_fence,                        // carried

    .shared_latency = kH100Table.shared_latency,                // carried
    .l1_latency = 40,                                           // markdewing/AI_kernels, measured on a B200
    .l2_latency = 295,                                          // the same
    .hbm_latency = 860,                                         // the same
    .shared_bytes_per_clock = 128,                              // SA umma_throughput
    .load_bytes_per_clock = kH100Table.load_bytes_per_clock,    // carried
    .store_bytes_per_clock = kH100Table.store_bytes_per_clock,  // carried
    .store_clocks_per_line = kH100Table.store_clocks_per_line,  // carried
    .l2_bytes_per_clock = 2 * kH100Table.l2_bytes_per_clock,    // assumed: an H100's on each of two dies
    .hbm_bytes_per_second = 7.26e12,                            // SA tma2d_throughput

    .tma_issue_stall = kH100Table.tma_issue_stall,        // carried
    .tma_clocks_per_row = kH100Table.tma_clocks_per_row,  // carried
    .tma_queue = kH100Table.tma_queue,                    // carried
    .tma_latency = kH100Table.tma_latency,                // carried

    .mma_issue_stall = kH100Table.mma_issue_stall,  // carried
    .mma_queue = kH100Table.mma_queue,              // carried
    .mma_latency = 58,                              // SA umma_latency: 104, less the arrival and the wait
    .mma_shared_a_latency = 16,                     // SA umma_latency
    .mma_pair_latency = 34,                         // SA umma_latency

    .tmem_load_latency = 10,      // fitted
    .tmem_store_latency = 10,     // assumed equal
    .tmem_clocks_per_column = 1,  // fitted
    .tmem_allocate_stall = 150,   // assumed, from the length of what ptxas emits

    .cta_launch = kH100Table.cta_launch,                        // carried
    .kernel_launch_seconds = kH100Table.kernel_launch_seconds,  // carried

    .boost_ghz = 1.965,       // flashinfer-ai/flashinfer PR 2899
    .tensor_ghz = 1.965,      // the same
    .knee_utilisation = 0.2,  // fitted
    .saturated_ghz = 1.35,    // fitted; this passes the 1.58 that the same PR reports under attention at 70%
};

}  // namespace

double DeviceTable::clock_ghz(double tensor_utilisation) const {
  if (tensor_utilisation == 0) return boost_ghz;
  const double past_knee = std::clamp((tensor_utilisation - knee_utilisation) / (1 - knee_utilisation), 0.0, 1.0);
  return tensor_ghz + past_knee * (saturated_ghz - tensor_ghz);
}

const DeviceTable& table_for(const machine::DeviceSpec& device) {
  return device.has_tcgen05() ? kB200Table : kH100Table;
}

}  // namespace b200sim::timing
