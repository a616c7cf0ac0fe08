#pragma once

namespace b200sim::test {

/// Whether the timing model finds ptxas and nvdisasm. Without them its figures are not those that the course quotes.
/// It needs b200attn to be built.
bool has_timing_tools();

}  // namespace b200sim::test
