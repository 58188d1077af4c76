#pragma once

#include <sys/resource.h>

namespace regprof {

/// Thousands of threads need more descriptors than the usual soft limit allows.
class RaisedDescriptorLimit {
 public:
  RaisedDescriptorLimit() {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit raised{before_.rlim_max, before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);
  }
  RaisedDescriptorLimit(const RaisedDescriptorLimit&) = delete;
  RaisedDescriptorLimit& operator=(const RaisedDescriptorLimit&) = delete;
  ~RaisedDescriptorLimit() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace regprof
