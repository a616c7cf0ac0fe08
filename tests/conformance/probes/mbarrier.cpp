// An mbarrier's phases and counts: one thread runs a script, and looks at the barrier after every step.
#include <fmt/format.h>

#include <map>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

/// An arrival leaves its state in %w1, and a `.noComplete` one its pending count in %r3.
std::string script_step(const std::string& step) {
  static const std::map<std::string, std::string> statements = {
      {"init", "mbarrier.init.shared.b64 [%barrier], <n>; mov.u32 %r4, 0;"},
      {"reinit", "mbarrier.inval.shared.b64 [%barrier]; mbarrier.init.shared.b64 [%barrier], <n>; mov.u32 %r4, 0;"},
      {"arrive", "mbarrier.arrive.shared.b64 %w1, [%barrier], <n>; mov.u32 %r4, 1;"},
      {"drop", "mbarrier.arrive_drop.shared.b64 %w1, [%barrier], <n>; mov.u32 %r4, 1;"},
      {"peek", "mbarrier.arrive.noComplete.shared.b64 %w1, [%barrier], <n>; mbarrier.pending_count.b64 %r3, %w1;"},
      {"expect", "mbarrier.expect_tx.relaxed.cta.shared.b64 [%barrier], <n>;"},
      {"complete", "mbarrier.complete_tx.relaxed.cta.shared.b64 [%barrier], <n>;"},
      {"arrive+expect", "mbarrier.arrive.expect_tx.shared.b64 %w1, [%barrier], <n>; mov.u32 %r4, 1;"},
      {"drop+expect", "mbarrier.arrive_drop.expect_tx.shared.b64 %w1, [%barrier], <n>; mov.u32 %r4, 1;"},
  };
  const std::vector<std::string> words = split(step, ' ');
  return "mov.u32 %r4, 0;\n" + fill(statements.at(words[0]), {{"n", words[1]}}) + R"(
    mbarrier.test_wait.parity.shared.b64 %p0, [%barrier], 0;
    mbarrier.test_wait.parity.shared.b64 %p1, [%barrier], 1;
    setp.ne.u32 %p2, %r4, 0;
    @%p2 mbarrier.test_wait.shared.b64 %p2, [%barrier], %w1;
    selp.u32 %r0, 1, 0, %p0;
    selp.u32 %r1, 1, 0, %p1;
    selp.u32 %r2, 1, 0, %p2;
    st.global.v4.b32 [%out], {%r0, %r1, %r2, %r3};
    add.u64 %out, %out, 16;
  )";
}

Probe script_probe(const std::string& script) {
  const std::vector<std::string> steps = split(script, ',');
  std::string body = "mov.u32 %r3, 0;\nmov.u64 %w1, 0;\n";
  for (const std::string& step : steps) body += script_step(step);
  const auto describe = [=](size_t word) {
    constexpr const char* kLooks[] = {"wait on parity 0", "wait on parity 1", "wait on its state", "pending count"};
    return fmt::format("after step {} ({}), {}", word / 4, steps[word / 4], kLooks[word % 4]);
  };
  return {.name = script,
          .kernel = {body},
          .prepare = [=] { return Launch{.output = Words(4 * steps.size()), .threads = 1}; },
          .describe = describe};
}

/// A script that keeps every count in range.
std::string random_script(Random& random) {
  int expected = random.between(1, 5);
  int pending = expected;
  int bytes = 0;
  std::string script = fmt::format("init {}", expected);
  for (int step = 0; step < 24; ++step) {
    const int size = 16 * random.between(1, 3);
    const uint32_t choice = pending == 0 ? 0 : random.below(7);
    if (choice < 2) {
      const int change = bytes != 0 ? -bytes : size * (choice == 0 ? 1 : -1);
      script += fmt::format(",{} {}", change > 0 ? "expect" : "complete", std::abs(change));
      bytes += change;
    } else if (choice == 2) {
      script += fmt::format(",arrive+expect {}", size);
      bytes += size, --pending;
    } else if (choice == 3 && expected > 1) {
      script += ",drop 1";
      --expected, --pending;
    } else if (choice == 4 && pending > 1) {
      script += ",peek 1";
      --pending;
    } else {
      const int count = random.between(1, pending);
      script += fmt::format(",arrive {}", count);
      pending -= count;
    }
    if (pending == 0 && bytes == 0) pending = expected;
  }
  return script;
}

}  // namespace

Probes mbarrier_probes() {
  Probes probes;
  for (const char* script : {
           "init 1,arrive 1,arrive 1,arrive 1",
           "init 3,peek 1,peek 1,arrive 1,peek 2,arrive 1,reinit 2,arrive 2",
           "init 1048575,peek 1,peek 1048573,arrive 1,arrive 1048575",
           "init 1,arrive+expect 64,complete 48,complete 16",
           "init 1,complete 64,arrive+expect 64",                                 // the copy lands first
           "init 1,arrive+expect 32,complete 64,expect 32",                       // too few bytes expected: past zero
           "init 1,arrive+expect 32,complete 32,complete 32,arrive 1,expect 32",  // or into the next phase
           "init 2,expect 1048575,arrive 2,complete 1048574,complete 1",
           "init 1,arrive+expect 0,expect 0,complete 0,arrive 1",
           "init 3,drop 1,drop+expect 16,arrive 1,complete 16,arrive 1",
       }) {
    probes.push_back(script_probe(script));
  }
  Random random("mbarrier");
  for (int count = 0; count < 12; ++count) probes.push_back(script_probe(random_script(random)));

  // Every thread that executes an arrival counts.
  for (const uint32_t arrivals : {32, 40, 41}) {
    const std::string body = R"(
      @%first mbarrier.init.shared.b64 [%barrier], %arg0;
      bar.sync 0;
      setp.lt.u32 %p1, %thread, 40;
      setp.lt.and.u32 %p1, %thread, %arg0, %p1;
      @%p1 mbarrier.arrive.shared.b64 _, [%barrier];
      bar.sync 0;
      mbarrier.test_wait.parity.shared.b64 %p0, [%barrier], 0;
      @%p0 st.global.b32 [%out], 1;
    )";
    probes.push_back({.name = fmt::format("up to 40 threads arrive, of {} expected", arrivals),
                      .kernel = {body},
                      .prepare = [=] { return Launch{.output = {0}, .arguments = {arrivals}}; }});
  }
  return probes;
}

}  // namespace b200sim::conformance
