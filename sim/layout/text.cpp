#include "sim/layout/text.hpp"

#include <cstdio>

namespace b200sim::layout {

std::string hex(uint64_t value, int digits) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%0*llx", digits, static_cast<unsigned long long>(value));
  return text;
}

}  // namespace b200sim::layout
