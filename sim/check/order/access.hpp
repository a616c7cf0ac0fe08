#pragma once

#include <cstdint>

#include "sim/check/order/clock.hpp"
#include "sim/machine/op.hpp"

namespace b200sim::check {

using machine::LaneMask;
using machine::Site;

/// A warp's number in its cluster.
using WarpId = uint16_t;

/// What touches memory.
enum class Agent : uint8_t {
  thread,
  cp_async,
  mbarrier,  ///< stands for a live mbarrier's eight bytes
  bulk_load,
  bulk_store,
  wgmma,
  mma,
  tmem_copy,
  commit,
  tmem_load_store,
  tmem_free,
};

constexpr bool uses_async_proxy(Agent agent) { return agent >= Agent::bulk_load && agent <= Agent::tmem_copy; }
constexpr bool is_tensor_core(Agent agent) { return agent == Agent::mma || agent == Agent::tmem_copy; }

/// One operation's reading or writing, as the shadow memories remember it.
struct Access {
  Site site;
  Agent agent = Agent::thread;
  bool writes = false;
  bool is_atomic = false;      ///< or volatile, relaxed and so on: two such never race
  bool is_collective = false;  ///< the warp's as a whole, and no lane's in particular
  WarpId warp = 0;
  uint32_t epoch = 0;  ///< the warp's, at issue
  Stamp done;          ///< who knows this knows that the access is over
  uint32_t shape = 0;  ///< an MMA's accumulator: its address, M and N
};

}  // namespace b200sim::check
