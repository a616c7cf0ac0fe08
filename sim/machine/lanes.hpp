#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

namespace b200sim::machine {

inline constexpr uint32_t kWarpSize = 32;

/// Bit i stands for lane i.
using LaneMask = uint32_t;
inline constexpr LaneMask kAllLanes = 0xFFFFFFFF;

template <typename T>
using PerLane = std::array<T, kWarpSize>;

constexpr LaneMask lane_bit(uint32_t lane) { return LaneMask{1} << lane; }
constexpr uint32_t first_lane(LaneMask lanes) { return std::countr_zero(lanes); }

/// `for (uint32_t lane : each_lane(mask))`
struct each_lane {
  LaneMask rest;

  constexpr explicit each_lane(LaneMask lanes) : rest(lanes) {}
  constexpr each_lane begin() const { return *this; }
  static constexpr each_lane end() { return each_lane(0); }
  constexpr uint32_t operator*() const { return first_lane(rest); }
  constexpr void operator++() { rest &= rest - 1; }
  constexpr bool operator==(const each_lane&) const = default;
};

}  // namespace b200sim::machine
