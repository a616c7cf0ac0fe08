// The device has one context. What matters is whether the calling thread has made it current.
#pragma once

namespace b200sim::runtime {

/// What the runtime API does in any call that needs the device.
void bind_context();

/// For the driver calls that a card refuses in a thread without a context. Reports a finding.
void require_context(const char* call);

}  // namespace b200sim::runtime
