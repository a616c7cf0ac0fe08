#pragma once

#include <array>
#include <cstdint>

namespace b200sim::visualize {

struct Color {
  uint32_t rgb = 0;

  /// Mixed with white: 1 is the colour itself.
  constexpr Color tint(double strength) const {
    uint32_t mixed = 0;
    for (const int shift : {0, 8, 16}) {
      mixed |= (255 - static_cast<uint32_t>((255 - (rgb >> shift & 255)) * strength)) << shift;
    }
    return {mixed};
  }
  constexpr Color pale() const { return tint(0.14); }
  constexpr Color light() const { return tint(0.36); }
  /// The strongest tint of any palette colour that dark text still reads on.
  constexpr Color medium() const { return tint(0.62); }

  auto operator<=>(const Color&) const = default;
};

inline constexpr Color kPaper{0xFFFFFF};
inline constexpr Color kInk{0x1B1F24};
inline constexpr Color kMuted{0x57606A};
inline constexpr Color kGrey{0x8C959F};
inline constexpr Color kRule{0xD0D7DE};
inline constexpr Color kWash{0xF0F2F4};

// The Okabe-Ito palette, which stays distinct under the common kinds of colour blindness. A tensor keeps its colour
// in every figure.
inline constexpr Color kQ{0x0072B2};
inline constexpr Color kK{0xE69F00};
inline constexpr Color kV{0x009E73};
inline constexpr Color kS{0x56B4E9};
inline constexpr Color kP{0xCC79A7};
inline constexpr Color kO{0xD55E00};
inline constexpr Color kHighlight{0xF0E442};

/// For things that are not attention's tensors.
inline constexpr std::array kPalette{kQ, kK, kV, kP, kS, kO};
inline constexpr Color kRight = kQ;
inline constexpr Color kWrong = kO;

}  // namespace b200sim::visualize
