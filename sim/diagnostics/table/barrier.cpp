#include "sim/diagnostics/table/rows.hpp"

namespace b200sim::diagnostics::table {

std::vector<CodeInfo> barrier_rows() {
  return {
      {.code = Code::mbarrier_not_initialized,
       .name = "mbarrier-not-initialized",
       .summary = "An mbarrier is used before `mbarrier.init`",
       .explanation = "An mbarrier is eight bytes of shared memory, which hold junk until they are initialised with a "
                      "count of arrivals.",
       .example = "__shared__ uint64_t full;\n"
                  "arrive(&full);",
       .fix = "Initialise it in one thread, then synchronise every thread that will use it"},
      {.code = Code::init_not_ordered,
       .name = "init-not-ordered",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "An mbarrier was initialised in time, but only by luck",
       .explanation = "Nothing makes the thread that uses the barrier wait for the one that initialises it, so in "
                      "another run the use can come first.",
       .example = "if (threadIdx.x == 0) init(&full, 1);\n"
                  "wait(&full, 0);",
       .fix = "Run `__syncthreads()` after the initialisation. Across CTAs, run `fence.mbarrier_init` and a cluster "
              "barrier"},
      {.code = Code::too_few_bytes,
       .name = "too-few-bytes",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "A phase ends while one of its copies is in flight",
       .explanation = "A phase ends when its arrivals and the bytes that it was told to expect have come. If it "
                      "expects too few, waiters go on while data is still arriving.",
       .example = "arrive_expect_tx(full, 128 * 64);  // elements, but bf16 has two bytes\n"
                  "tma_load(tile, full);",
       .fix = "Expect the bytes of every copy, each a whole box"},
      {.code = Code::phase_overrun,
       .name = "phase-overrun",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "An mbarrier can run two phases ahead of a waiter",
       .explanation =
           "A wait names only the parity of a phase. If two phases end before the waiter looks, the parity is back "
           "where it started and the wait blocks. This is a warning when some other waiter holds the barrier back.",
       .example = "for (int k = 0; k < steps; ++k) arrive(full);  // never waits for the consumer",
       .fix = "Let the producer wait on a second barrier, on which every consumer arrives"},
      {.code = Code::phase_skipped,
       .name = "phase-skipped",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "A warp waits for a phase without knowing that the one before has ended",
       .explanation = "A wait for parity p passes whenever the phase in progress has the other parity. So a wait for "
                      "phase k also passes during phase k - 1, before anything has arrived. This is a warning if "
                      "another warp did wait for phase k - 1.",
       .example = "arrive(done);  // phase 0\n"
                  "arrive(done);  // phase 1\n"
                  "wait(done, 1);  // in another warp: passes on the fresh barrier too",
       .fix = "Wait for every phase in turn"},
      {.code = Code::early_arrival,
       .name = "early-arrival",
       .level = warning,
       .follows = kHandOff | kUnordered,
       .repeats = any_line,
       .summary = "An arrival or a copy could as well have fallen into the phase before",
       .explanation = "Nothing orders this arrival after the end of the previous phase, so the barrier counts it in "
                      "whichever phase is open. Often the count is lower than the number of threads that arrive.",
       .example = "init(empty, 1);\n"
                  "arrive(empty);  // by all 128 threads",
       .fix = "Match the count to the arrivals"},
      {.code = Code::mbarrier_overrun,
       .name = "mbarrier-overrun",
       .follows = kHandOff,
       .summary = "An mbarrier gets more arrivals than its phase has room for",
       .explanation = "Every thread that runs an arrive counts once, and so does each `tcgen05.commit`. The count of "
                      "pending arrivals may not go below zero.",
       .example = "init(full, 1);\n"
                  "arrive_expect_tx(full, bytes);  // by all 32 lanes",
       .fix = "Arrive from one elected thread, or raise the count"},
      {.code = Code::mbarrier_range,
       .name = "mbarrier-range",
       .summary = "An mbarrier's count of arrivals or bytes is out of range",
       .explanation =
           "The count of arrivals must be 1 to 2^20 - 1, and the pending bytes must stay within 2^20 - 1 either way.",
       .example = "init(full, 0);",
       .fix = "Use a count in range, and spread very large transfers over several phases"},
      {.code = Code::live_mbarrier,
       .name = "live-mbarrier",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "Something writes over an mbarrier",
       .explanation = "The eight bytes of a live mbarrier may be touched by mbarrier instructions only. A read, or a "
                      "second `init`, is a warning.",
       .example = "auto* full = (uint64_t*)(smem + 1024);\n"
                  "tma_load(smem, full);  // a box of 2048 bytes",
       .fix = "Move the buffer, or run `mbarrier.inval` before the bytes are reused"},
      {.code = Code::mbarrier_in_use,
       .name = "mbarrier-in-use",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "An mbarrier is initialised again, or invalidated, while it may be in use",
       .explanation = "Another thread may still be waiting on the barrier or arriving on it, and would then see a "
                      "state that belongs to its next life.",
       .example = "wait(full, 0);\n"
                  "if (threadIdx.x == 0) init(full, 1);  // others may not have passed yet",
       .fix = "Synchronise with every user first"},
      {.code = Code::outside_member_mask,
       .name = "outside-member-mask",
       .level = warning,
       .summary = "A lane runs a shuffle, a vote or `__syncwarp` with a mask that leaves it out",
       .explanation = "The mask names the lanes that take part. The ISA leaves the result undefined if a lane executes "
                      "the instruction and is not named.",
       .example = "x = __shfl_sync(0xffff, x, 0);  // run by all 32 lanes",
       .fix = "Name every lane that executes the instruction"},
      {.code = Code::remote_wait,
       .name = "remote-wait",
       .summary = "A thread waits on an mbarrier in another CTA",
       .explanation =
           "A thread may arrive on a barrier anywhere in its cluster, but can wait only on one in its own CTA.",
       .example = "wait(map_to_rank(full, 0), parity);  // in CTA 1",
       .fix = "Give each CTA its own barrier, and arrive on the waiter's"},
      {.code = Code::narrow_scope,
       .name = "narrow-scope",
       .level = strict,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "Two CTAs synchronise with a scope that covers only one",
       .explanation =
           "The default scope of an mbarrier operation is `.cta`, which by the ISA orders nothing for a "
           "thread of another CTA. Shipped kernels rely on it all the same. In global memory it is an error: "
           "`__threadfence_block()` or a `.cta` flag can leave another SM with stale data.",
       .example = "mbarrier.arrive.shared::cluster.b64 _, [peer_barrier];",
       .fix =
           "Write `.release.cluster` on the arrival and `.acquire.cluster` on the wait. Between clusters, use `.gpu`"},
      {.code = Code::thread_count_mismatch,
       .name = "thread-count-mismatch",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "Warps meet at one named barrier with different thread counts",
       .explanation = "All who use a named barrier together must agree on how many threads it waits for. Mostly two "
                      "groups have chosen the same id; `__syncthreads()` has id 0.",
       .example = "if (warp < 4) bar_sync(0, 128);\n"
                  "else __syncthreads();",
       .fix = "Give each group an id of its own"},
      {.code = Code::barrier_id_shared,
       .name = "barrier-id-shared",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "Two uses of a named barrier are unordered, so the wrong warps can meet",
       .explanation =
           "A named barrier only counts arrivals; it does not know whose they are. If two groups share an id, or one "
           "warp can arrive twice before its partner comes, the count fills with the wrong warps.",
       .example = "bar_sync(1, 128);  // in each of two warpgroups",
       .fix = "Give each group an id of its own, and let no warp arrive again before the barrier has completed"},
      {.code = Code::barrier_operand,
       .name = "barrier-operand",
       .summary = "A barrier's id, thread count or multicast mask is illegal",
       .explanation = "A named barrier's id is 0 to 15 and its count a multiple of 32. A commit's multicast mask must "
                      "name CTAs of the cluster.",
       .example = "bar_sync(1, 4);  // counts warps",
       .fix = "Count threads, in whole warps"},
      {.code = Code::cluster_barrier,
       .name = "cluster-barrier",
       .summary = "A warp arrives at the cluster barrier twice without waiting",
       .explanation = "Arrivals and waits at the cluster barrier must alternate in every thread.",
       .example = "cluster_arrive();\n"
                  "cluster_sync();  // arrives again",
       .fix = "Run `barrier.cluster.wait` between the two"},
      {.code = Code::stale_phase,
       .name = "stale-phase",
       .is = kHandOff,
       .follows = kHandOff,
       .repeats = any_line,
       .summary = "A wait repeats its parity, and the pipeline then goes wrong",
       .explanation = "A wait that had flipped its parity at every use of a barrier now names the same parity twice. "
                      "It passes at once on a phase that it has already seen, or blocks on one that is not due. "
                      "Typically the parity comes from a counter that restarts with each tile, while the barrier "
                      "carries on. This is reported only as the cause of another error, which its notes name.",
       .example = "for (int tile = 0; tile < tiles; ++tile)\n"
                  "  for (int k = 0; k < 3; ++k) wait(full, k % 2);  // 0, 1, 0, and 0 again",
       .fix = "Keep one count of uses for the whole kernel, and take the slot and the parity from that"},
  };
}

}  // namespace b200sim::diagnostics::table
