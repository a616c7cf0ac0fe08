// Threads among themselves.
#include "tests/sim/check/cases/common.cuh"

CASE(missing_syncthreads, 2) {
  __shared__ uint32_t values[64];
  values[threadIdx.x] = threadIdx.x;
  if (fixed) __syncthreads();
  global[64 * blockIdx.x + threadIdx.x] = values[threadIdx.x ^ 32] + 1;
}

CASE(overwritten_before_read, 2) {
  __shared__ uint32_t values[64];
  values[threadIdx.x] = 1;
  __syncthreads();
  global[threadIdx.x] = values[threadIdx.x % 32];
  if (fixed) __syncthreads();
  if (threadIdx.x >= 32) values[threadIdx.x - 32] = 2;
  keep(values);
}

// A barrier that leaves the loading warp out ends nothing.
CASE(barrier_without_the_reader, 3) {
  __shared__ uint32_t values[32];
  if (warp_index() == 1) values[lane_index()] = 1;
  __syncthreads();
  if (warp_index() == 0) global[lane_index()] = values[lane_index() * 5 % 32];
  if (fixed) __syncthreads();
  if (warp_index() != 0) PTX("bar.sync 1, 64;" ::);
  if (warp_index() == 1) values[lane_index()] = 2;
  keep(values);
}

// Each lane reads back the swizzled chunk that it stored, or else its neighbour's.
CASE(swizzled_chunk_of_another_lane, 1) {
  __shared__ uint4 chunks[32];
  const auto place = [](uint32_t lane) { return lane ^ (lane / 8 + 3); };
  chunks[place(lane_index())] = make_uint4(lane_index(), 1, 2, 3);
  keep(chunks);
  if (lane_index() == 13) global[0] = chunks[place(fixed ? 13 : 10)].x;
}

// The twin's warps share a word, but no byte.
CASE(same_byte, 2) {
  __shared__ uint8_t bytes[4];
  if (lane_index() == 0) bytes[fixed ? warp_index() : 1] = warp_index();
  keep(bytes);
}

// The warps take alternate words, but for one lane.
CASE(scattered_stores_meet, 2) {
  __shared__ uint32_t values[64];
  values[lane_index() * 7 % 32 * 2 + (fixed || threadIdx.x != 41 ? warp_index() : 0)] = threadIdx.x;
  keep(values);
}

CASE(atomic_before_clear, 3) {
  __shared__ uint32_t total;
  if (threadIdx.x == 0) total = 0;
  if (fixed) __syncthreads();
  if (threadIdx.x >= 32) atomicAdd(&total, threadIdx.x);
  __syncthreads();
  global[threadIdx.x] = total;
}

// The read follows the latest atomic, its own warp's, but not the other warp's.
CASE(read_among_atomics, 2) {
  __shared__ uint32_t total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  if (lane_index() == 0) atomicAdd(&total, 1);
  if (fixed) __syncthreads();
  if (threadIdx.x == 32) global[0] = total;
}

CASE(flag_without_fence, 2) {
  __shared__ uint32_t message;
  __shared__ volatile uint32_t flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    message = global[1];
    keep(&message);
    if (fixed) __threadfence_block();
    flag = 1;
  } else if (threadIdx.x == 32) {
    while (flag == 0) {
    }
    __threadfence_block();
    global[0] = message;
  }
}

__device__ __forceinline__ uint32_t load_acquire(const uint32_t* flag) {
  uint32_t value;
  PTX("ld.acquire.cta.global.u32 %0, [%1];" : "=r"(value) : "l"(flag));
  return value;
}

CASE(relaxed_global_flag, 2) {
  __shared__ uint32_t message;
  if (threadIdx.x == 0) {
    message = global[1];
    if (fixed) PTX("st.release.cta.global.u32 [%0], 1;" ::"l"(global + 2));
    if (!fixed) PTX("st.relaxed.cta.global.u32 [%0], 1;" ::"l"(global + 2));
  } else if (threadIdx.x == 32) {
    while (load_acquire(global + 2) == 0) {
    }
    global[0] = message;
  }
}

CASE(relaxed_arrival, 2) {
  __shared__ uint32_t message;
  __shared__ Mbarrier sent;
  init_for_cta(sent, 1);
  if (threadIdx.x == 0) {
    message = global[1];
    if (fixed) __threadfence_block();
    PTX("mbarrier.arrive.relaxed.cta.shared::cta.b64 _, [%0];" ::"r"(shared_address(&sent)));
  } else if (threadIdx.x == 32) {
    mbarrier::wait(sent, 0);
    global[0] = message;
  }
}

// An unrelated word at the same place in its 256 bytes.
CASE(another_flag_acquired, 2) {
  __shared__ uint32_t message;
  if (threadIdx.x == 0) {
    message = global[1];
    PTX("st.release.cta.global.u32 [%0], 1;" ::"l"(global + 2));
  } else if (threadIdx.x == 32) {
    while (load_acquire(global + (fixed ? 2 : 66)) == 0 && fixed) {
    }
    global[0] = message;
  }
}

CASE(fences_in_the_wrong_direction, 2) {
  __shared__ uint32_t message;
  __shared__ Mbarrier sent;
  init_for_cta(sent, 1);
  if (threadIdx.x == 0) {
    message = global[1];
    if (fixed) PTX("fence.release.cta;" ::);
    PTX("fence.acquire.cta;" ::);
    PTX("mbarrier.arrive.relaxed.cta.shared::cta.b64 _, [%0];" ::"r"(shared_address(&sent)));
  } else if (threadIdx.x == 32) {
    mbarrier::wait(sent, 0);
    global[0] = message;
  }
}

CASE(relaxed_wait_then_release_fence, 2) {
  __shared__ uint32_t message;
  __shared__ Mbarrier sent;
  init_for_cta(sent, 1);
  if (threadIdx.x == 0) {
    message = global[1];
    mbarrier::arrive(sent);
  } else if (threadIdx.x == 32) {
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.relaxed.cta.shared::cta.b64 p, [%0], 0; @!p bra again; }" ::
            "r"(shared_address(&sent)));
    if (fixed) PTX("fence.acquire.cta;" ::);
    PTX("fence.release.cta;" ::);
    global[0] = message;
  }
}

// Each warp reads the value back with no barrier, as its own store has left it.
CASE(practice_warps_store_one_value, 3) {
  __shared__ uint32_t found[3];
  found[fixed ? warp_index() : 0] = 1;
  __syncwarp();
  keep(found);
  global[threadIdx.x] = found[fixed ? warp_index() : 0];
}

CASE(practice_warps_store_one_matrix, 2) {
  __shared__ uint4 rows[16];
  PTX("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(
          shared_address(rows + lane_index() % 8 + (fixed ? 8 * warp_index() : 0))),
      "r"(lane_index()));
}

CASE(arrive_acquires_nothing, 2) {
  __shared__ uint32_t message;
  if (warp_index() == 0) {
    if (lane_index() == 0) message = global[1];
    named_barrier_sync(1, 64);
  } else {
    fixed ? named_barrier_sync(1, 64) : named_barrier_arrive(1, 64);
    global[0] = message;
  }
}

CASE(lanes_exchange, 1) {
  __shared__ uint32_t values[32];
  values[threadIdx.x] = threadIdx.x;
  if (fixed) __syncwarp();
  global[threadIdx.x] = values[threadIdx.x ^ 1];
}

// The warp's load is one range of chunks, of which only the fourth was stored by the other half of the warp.
CASE(halves_of_a_warp_meet_apart, 1) {
  __shared__ alignas(16) uint32_t values[32];
  values[threadIdx.x] = threadIdx.x;
  __syncwarp(fixed ? ~0U : 0xFFFFU << (threadIdx.x & 16));
  if (threadIdx.x < 28) global[threadIdx.x] = values[threadIdx.x + 4];
}

CASE(one_lane_speaks_for_all, 2) {
  __shared__ uint32_t values[32];
  __shared__ Mbarrier written;
  init_for_cta(written, 1);
  if (warp_index() == 0) {
    values[lane_index()] = 1;
    if (fixed) __syncwarp();
    if (elect_one()) mbarrier::arrive(written);
  } else {
    mbarrier::wait(written, 0);
    global[lane_index()] = values[lane_index()];
  }
}

// Long enough for the shadow memory to prune its lists and collect its garbage many times over.
CASE(race_after_a_long_run, 4) {
  __shared__ uint32_t table[128];
  __shared__ uint32_t values[128];
  table[threadIdx.x] = threadIdx.x;
  __syncthreads();
  uint32_t sum = table[5];
#pragma unroll 1
  for (int round = 0; round < 300; ++round) {
    values[threadIdx.x] = sum;
    keep(table);
    sum += values[threadIdx.x] + table[8 + (threadIdx.x + round) % 120];
    keep(values);
  }
  if (fixed) __syncthreads();
  if (threadIdx.x == 127) table[5] = sum;
  keep(table);
}

CASE(half_written, 2) {
  __shared__ uint32_t values[64];
  if (fixed || threadIdx.x < 48) values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  global[64 * blockIdx.x + threadIdx.x] = values[63 - threadIdx.x] + 1;
}

CASE(counter_never_cleared, 1) {
  __shared__ uint32_t counter;
  if (fixed) counter = 0;
  __syncthreads();
  global[threadIdx.x] = atomicAdd(&counter, threadIdx.x);
}

CASE(registers_set_by_one_warp, 16) {
  if (threadIdx.x < (fixed ? 128 : 32)) PTX("setmaxnreg.dec.sync.aligned.u32 40;" ::);
  __syncthreads();
}

CASE(registers_differ_in_warpgroup, 16) {
  if (threadIdx.x < (fixed ? 128 : 96)) PTX("setmaxnreg.dec.sync.aligned.u32 40;" ::);
  if (!fixed && threadIdx.x / 32 == 3) PTX("setmaxnreg.dec.sync.aligned.u32 64;" ::);
  __syncthreads();
}

// As the spare warp of CUTLASS's attention kernel does.
CASE(practice_idle_warp_gives_up_more_registers, 16) {
  if (threadIdx.x < (fixed ? 128 : 96)) PTX("setmaxnreg.dec.sync.aligned.u32 40;" ::);
  if (!fixed && threadIdx.x / 32 == 3) PTX("setmaxnreg.dec.sync.aligned.u32 24;" ::);
  if (threadIdx.x < 96) PTX("bar.sync 1, 96;" ::);
}
