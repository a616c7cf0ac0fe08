// Bulk copies and cp.async against threads.
#include "tests/sim/check/cases/common.cuh"

CASE(load_not_awaited, 2) {
  __shared__ alignas(16) uint32_t tile[64];
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
  if (threadIdx.x == 0) expect_and_load(tile, global, sizeof tile, full);
  __syncthreads();
  if (fixed) mbarrier::wait(full, 0);
  global[64 + threadIdx.x] = tile[threadIdx.x];
}

CASE(cancel_response_not_awaited, 1) {
  __shared__ alignas(16) uint32_t response[4];
  __shared__ Mbarrier answered;
  init_for_cta(answered, 1);
  if (threadIdx.x != 0) return;
  mbarrier::arrive_expecting(answered, sizeof response);
  PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];" ::"r"(
          shared_address(response)),
      "r"(shared_address(&answered)));
  if (fixed) mbarrier::wait(answered, 0);
  global[0] = response[0];
  mbarrier::wait(answered, 0);
}

CASE(load_awaited_with_wrong_parity, 2) {
  __shared__ alignas(16) uint32_t tile[64];
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
  if (threadIdx.x == 0) expect_and_load(tile, global, sizeof tile, full);
  __syncthreads();
  mbarrier::wait(full, fixed ? 0 : 1);
  global[64 + threadIdx.x] = tile[threadIdx.x];
}

CASE(parity_restarts_with_each_item, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
#pragma unroll 1
  for (int item = 0; item < 2; ++item) {
    if (threadIdx.x == 0) expect_and_load(tile, global, sizeof tile, full);
    __syncthreads();
    mbarrier::wait(full, fixed ? item % 2 : 0);
    global[64 + threadIdx.x] = tile[threadIdx.x];
    tma::fence_async_proxy();
    __syncthreads();
  }
}

CASE(one_lane_waits_for_all, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
  if (threadIdx.x == 0) {
    expect_and_load(tile, global, sizeof tile, full);
    mbarrier::wait(full, 0);
  }
  if (fixed) __syncwarp();
  const uint32_t first = warp_uniform(threadIdx.x);  // brings the lanes together, but orders no memory
  global[64 + threadIdx.x] = tile[first + threadIdx.x];
}

// The consumer runs first, and so seems at first to read what nothing wrote.
CASE(read_before_load_is_issued, 2) {
  __shared__ alignas(16) uint32_t tile[32];
  __shared__ Mbarrier full;
  __shared__ Mbarrier pause;
  init_for_cta(full, 1);
  if (warp_index() == 0) {
    if (fixed) mbarrier::wait(full, 0);
    global[64 + threadIdx.x] = tile[threadIdx.x] + 1;
  } else {
    give_way(pause, global);
    if (elect_one()) expect_and_load(tile, global, sizeof tile, full);
    mbarrier::wait(full, 0);
  }
}

CASE(refill_without_proxy_fence, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {
    if (threadIdx.x == 0) expect_and_load(tile, global, sizeof tile, full);
    mbarrier::wait(full, round);
    global[64 + threadIdx.x] = tile[threadIdx.x];
    if (fixed) tma::fence_async_proxy();
    __syncthreads();
  }
}

CASE(copy_publishes_only_itself, 2) {
  __shared__ alignas(16) uint32_t tile[32];
  __shared__ uint32_t tile_number;
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
  if (threadIdx.x == 0) {
    if (fixed) tile_number = global[65];
    mbarrier::arrive_expecting(full, sizeof tile);
    if (!fixed) tile_number = global[65];
    bulk_load(tile, global, sizeof tile, full);
  } else if (threadIdx.x == 32) {
    mbarrier::wait(full, 0);
    global[64] = tile_number;
  }
}

__device__ __forceinline__ void store_and_finish(uint32_t* global, const uint32_t* tile, int bytes) {
  bulk_store(global, tile, bytes);
  tma::commit_stores();
  tma::wait_stores_done();
}

CASE(store_without_proxy_fence, 2) {
  __shared__ alignas(16) uint32_t tile[64];
  tile[threadIdx.x] = threadIdx.x;
  if (fixed) tma::fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) store_and_finish(global, tile, sizeof tile);
}

// The twin's one fence, in the issuing thread, is on the path too.
CASE(proxy_fence_before_the_stores, 2) {
  __shared__ alignas(16) uint32_t tile[64];
  tma::fence_async_proxy();
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) {
    if (fixed) tma::fence_async_proxy();
    store_and_finish(global, tile, sizeof tile);
  }
}

CASE(proxy_fence_by_one_lane, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  tile[threadIdx.x] = threadIdx.x;
  if (fixed || threadIdx.x == 0) tma::fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) store_and_finish(global, tile, sizeof tile);
}

CASE(proxy_fence_for_global_memory, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  tile[threadIdx.x] = threadIdx.x;
  PTX("fence.proxy.async.global;" ::);
  if (fixed) PTX("fence.proxy.async;" ::);
  __syncthreads();
  if (threadIdx.x == 0) store_and_finish(global, tile, sizeof tile);
}

CASE(one_group_too_many, 1) {
  __shared__ alignas(16) uint32_t tiles[2][32];
#pragma unroll 1
  for (int round = 0; round < 4; ++round) {
    fixed ? tma::wait_stores_read<1>() : tma::wait_stores_read<2>();
    __syncthreads();
    tiles[round % 2][threadIdx.x] = round;
    tma::fence_async_proxy();
    __syncthreads();
    if (threadIdx.x == 0) bulk_store(global + 32 * round, tiles[round % 2], sizeof tiles[0]);
    tma::commit_stores();
  }
  tma::wait_stores_done();
}

// Every lane asks for the one store. The twin's lanes wait for it in two groups.
CASE(half_of_the_storing_lanes_wait, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  tile[threadIdx.x] = 1;
  tma::fence_async_proxy();
  __syncthreads();
  bulk_store(global, tile, sizeof tile);
  tma::commit_stores();
  if (threadIdx.x < 16) tma::wait_stores_done();
  __syncthreads();
  if (fixed && threadIdx.x >= 16) tma::wait_stores_done();
  __syncthreads();
  if (threadIdx.x == 0) tile[0] = 2;
  keep(tile);
  tma::wait_stores_done();
}

CASE(storing_lanes_have_not_met, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  tile[threadIdx.x] = 1;
  tma::fence_async_proxy();
  if (fixed) __syncwarp();
  store_and_finish(global, tile, sizeof tile);
}

CASE(group_committed_by_another_lane, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  tile[threadIdx.x] = 1;
  tma::fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) bulk_store(global, tile, sizeof tile);
  __syncthreads();
  if (threadIdx.x == (fixed ? 0 : 1)) {
    tma::commit_stores();
    tma::wait_stores_done();
  }
  __syncthreads();
  tile[threadIdx.x] = 2;
  keep(tile);
}

CASE(exit_during_store, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  tile[threadIdx.x] = 1;
  tma::fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) bulk_store(global, tile, sizeof tile);
  tma::commit_stores();
  if (fixed) tma::wait_stores_done();
}

CASE(store_of_unwritten_tile, 1) {
  __shared__ alignas(16) uint32_t tiles[2][32];
  tiles[0][threadIdx.x] = 1;
  tma::fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) store_and_finish(global, tiles[fixed ? 0 : 1], sizeof tiles[0]);
}

CASE(cp_async_not_awaited, 2) {
  __shared__ uint4 tile[64];
  cp_async_16(tile + threadIdx.x, global + 4 * threadIdx.x);
  PTX("cp.async.commit_group;" ::);
  if (fixed) PTX("cp.async.wait_group 0;" ::);
  __syncthreads();
  global[512 + threadIdx.x] = tile[63 - threadIdx.x].x;
}

CASE(cp_async_awaited_by_one_lane, 1) {
  __shared__ uint4 tile[32];
  cp_async_16(tile + threadIdx.x, global + 4 * threadIdx.x);
  if (fixed || threadIdx.x == 0) PTX("cp.async.wait_all;" ::);
  __syncthreads();
  global[512 + threadIdx.x] = tile[31 - threadIdx.x].x;
}

// Only the odd lanes commit a second group, so the wait leaves the even lanes' first one pending.
CASE(cp_async_groups_differ_by_lane, 1) {
  __shared__ uint4 tile[32];
  cp_async_16(tile + threadIdx.x, global + 4 * threadIdx.x);
  PTX("cp.async.commit_group;" ::);
  if (fixed || threadIdx.x % 2 == 1) PTX("cp.async.commit_group;" ::);
  PTX("cp.async.wait_group 1;" ::);
  global[512 + threadIdx.x] = tile[threadIdx.x].x;
}

CASE(cp_async_with_plain_arrival, 2) {
  __shared__ uint4 tile[32];
  __shared__ Mbarrier full;
  init_for_cta(full, 32);
  if (warp_index() == 0) {
    cp_async_16(tile + threadIdx.x, global + 4 * threadIdx.x);
    if (fixed) PTX("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(shared_address(&full)));
    mbarrier::arrive(full);
  } else {
    mbarrier::wait(full, 0);
    global[512 + threadIdx.x] = tile[lane_index()].x;
  }
}
