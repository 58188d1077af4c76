// With --icf=all the linker folds the two checksums. True stacks: play_audio {audio_checksum} and
// play_video {video_checksum}, and play_either {?} through a pointer.
#include <ctime>

static volatile long sink;

#define OWN_FRAME __attribute__((noinline))

OWN_FRAME void audio_checksum(long count) {
  for (long i = 0; i < count; i++) sink = sink + i;
}
OWN_FRAME void video_checksum(long count) {
  for (long i = 0; i < count; i++) sink = sink + i;
}
void (*volatile either)(long) = video_checksum;

OWN_FRAME void play_audio(long count) {
  audio_checksum(count);
  sink = 1;
}
OWN_FRAME void play_video(long count) {
  video_checksum(count);
  sink = 2;
}
OWN_FRAME void play_either(long count) {
  either(count);
  sink = 3;
}

int main(int count, char**) {
  // Each turn outlasts the sampling period. Shorter ones could keep step with the timer, and never be hit.
  const long steps = 20000000L * count;
  while (clock() < CLOCKS_PER_SEC / 4) {
    play_audio(steps);
    play_video(steps);
    play_either(steps);
  }
}
