#include "sim/layout/tensor_map.hpp"

int main() {
  using namespace b200sim::layout;
  return swizzled(Swizzle::b128, 128) == 144 && !tensor_map_problems({}).empty() ? 0 : 1;
}
