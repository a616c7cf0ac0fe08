// A CTA's shared memory goes when its last thread exits, so whatever reaches into it must be over by then.
#pragma once

#include <vector>

#include "sim/check/order/ordering.hpp"
#include "sim/check/report/reporter.hpp"

namespace b200sim::check {

class CtaLifetime {
 public:
  CtaLifetime(const Ordering& order, Reporter& reporter) : order_(order), reporter_(reporter) {}
  void reset(uint32_t ctas, uint32_t threads_per_cta);

  /// A copy that touches the CTA, or anything from another CTA that does.
  void use(uint32_t cta, const Access& access);
  /// True when these are the CTA's last threads; `known` is all that its threads knew.
  bool exit(const Site& site, const Clock& known);

 private:
  struct Cta {
    uint32_t threads = 0;
    Site last_exit;
    std::vector<Access> uses;  ///< the latest for each counter
  };

  void check_started(uint32_t cta, const Access& access);
  void report_peer(uint32_t cta, const Access& access, bool has_exited);
  void report_own(const Site& exit, const Access& copy, bool has_read);

  const Ordering& order_;
  Reporter& reporter_;
  std::vector<Cta> ctas_;
};

}  // namespace b200sim::check
