#include "profile/load/waker_view.h"

namespace regprof {

const Sample* WakerView::of(const Sample& sample) {
  if (!sample.wait) return nullptr;
  Slices& earlier = slices_[sample.raw->tid];
  const bool goes_on = sample.raw->time_ns - sample.weight == earlier.end_ns;
  const std::uint64_t waited_ns = sample.weight + (goes_on ? earlier.waited_ns : 0);
  earlier = sample.wait->waker ? Slices{} : Slices{sample.raw->time_ns, waited_ns};
  if (!sample.wait->waker) return nullptr;

  const Waker& waker = sample.wait->holder ? *sample.wait->holder : *sample.wait->waker;
  view_ = sample;
  view_.weight = waited_ns;
  view_.origin.pid = waker.pid;
  view_.origin.tid = waker.tid;
  view_.comm = waker.comm;
  view_.mode = Mode::user;
  view_.notes = {};
  view_.frames = waker.frames;
  view_.locations = waker.locations;
  view_.stack_end = waker.stack_end;
  return &view_;
}

}  // namespace regprof
