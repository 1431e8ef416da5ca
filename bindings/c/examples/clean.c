// clean RATE CHANNELS BLOCK_FRAMES [DENOISER]
// Cleans raw 32-bit floats from standard input to standard output, and says when someone starts and stops speaking.

#include <auricle.h>
#include <stdio.h>
#include <stdlib.h>

static void check(AuricleStatus status) {
  if (status != AURICLE_STATUS_OK) {
    fprintf(stderr, "error: %s\n", auricle_last_error());
    exit(1);
  }
}

static void announce(AuricleFindings found) {
  for (size_t index = 0; index < found.event_count; index++) {
    AuricleEvent event = found.events[index];
    fprintf(stderr, "%s %.3f\n", event.edge == AURICLE_EDGE_START ? "start" : "end", event.time_s);
  }
}

int main(int argc, char **argv) {
  if (argc < 4 || atoi(argv[3]) < 1) {
    fprintf(stderr, "usage: %s RATE CHANNELS BLOCK_FRAMES [DENOISER]\n", argv[0]);
    return 2;
  }
  uint32_t rate_hz = atoi(argv[1]);
  size_t channels = atoi(argv[2]);
  size_t block_frames = atoi(argv[3]);

  AuricleDenoiser *denoiser;
  AuricleDenoiserStream *cleaning;
  check(auricle_denoiser_new(argc > 4 ? argv[4] : NULL, &denoiser));
  check(auricle_denoiser_stream_new(denoiser, rate_hz, channels, &cleaning));
  auricle_denoiser_free(denoiser);

  AuricleDetector *detector;
  AuricleDetectorStream *listening;
  check(auricle_detector_new(NULL, &detector));
  check(auricle_detector_stream_new(detector, rate_hz, channels, NULL, &listening));
  auricle_detector_free(detector);

  size_t frame_bytes = channels * sizeof(float);
  float *block = calloc(block_frames, frame_bytes);
  AuricleAudio cleaned;
  AuricleFindings found;
  for (size_t frames; block && (frames = fread(block, frame_bytes, block_frames, stdin)) > 0;) {
    check(auricle_denoiser_stream_push(cleaning, block, frames, &cleaned));
    fwrite(cleaned.samples, frame_bytes, cleaned.frames, stdout);
    check(auricle_detector_stream_push(listening, block, frames, &found));
    announce(found);
  }
  check(auricle_denoiser_stream_finish(cleaning, &cleaned));
  fwrite(cleaned.samples, frame_bytes, cleaned.frames, stdout);
  check(auricle_detector_stream_finish(listening, &found));
  announce(found);

  free(block);
  auricle_denoiser_stream_free(cleaning);
  auricle_detector_stream_free(listening);
  return 0;
}
