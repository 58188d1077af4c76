#include "unwind/code/path_search.h"

namespace regprof::unwind {

void Path::cross_call() {
  machine.return_from_call();
  const Symbolic sp = machine.sp();
  last_call = {sp, position};
  if (!highest_call || !sp.is_sum_of(highest_call->sp.base) || sp.offset > highest_call->sp.offset) {
    highest_call = last_call;
  }
}

PathSearch::PathSearch(Listing& listing, Path start, std::size_t& budget) : listing_(listing), budget_(budget) {
  waiting_.push_back(std::move(start));
}

bool PathSearch::next() {
  if (current_) run_instruction();
  while (!current_ || !visited_.insert(listing_.code().offset_of(current_->position)).second) {
    if (waiting_.empty()) return false;
    current_ = std::move(waiting_.front());
    waiting_.pop_front();
  }
  if (budget_ == 0) return false;
  --budget_;
  instruction_ = listing_.at(current_->position);
  return true;
}

void PathSearch::run_instruction() {
  Path& path = *current_;
  ++path.length;
  if (instruction_.flow == Flow::padding && path.last_call && path.last_call->end == path.position) {
    path.may_have_strayed = true;
  }
  if (instruction_.literal) visited_.insert({*instruction_.literal, *instruction_.literal + 2});
  if (instruction_.otherwise) {
    waiting_.push_front(path);
    waiting_.front().position = *instruction_.otherwise;
  }
  path.machine.execute(instruction_);
  path.position += instruction_.size;
  switch (instruction_.flow) {
    case Flow::next:
    case Flow::padding: return;
    case Flow::jump: path.position = instruction_.target.value_or(path.position); return;
    case Flow::call:
      path.cross_call();
      waiting_.push_back(std::move(path));
      break;
    default: break;
  }
  current_.reset();
}

}  // namespace regprof::unwind
