// misuse DAMAGED_MODEL: prints the status and the message of each call that must fail, and checks the rest of the interface.

#include <assert.h>
#include <auricle.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define FRAMES 4000

static void show(AuricleStatus status) { printf("%d %s\n", status, auricle_last_error()); }

int main(int argc, char **argv) {
  assert(argc == 2 && strlen(auricle_last_error()) == 0 && strchr(auricle_version(), '.'));
  static float whole[FRAMES], live[FRAMES];
  for (int frame = 0; frame < FRAMES; frame++) whole[frame] = live[frame] = 0.1f * sinf(0.3f * frame);

  AuricleDenoiser *denoiser;
  AuricleDenoiserStream *stream;
  AuricleAudio cleaned;
  show(auricle_denoiser_new("no such model", &denoiser));
  show(auricle_denoiser_new(argv[1], &denoiser));
  assert(denoiser == NULL);
  show(auricle_denoiser_new(NULL, NULL));
  show(auricle_denoiser_stream_new(NULL, 16000, 1, &stream));
  assert(auricle_denoiser_new(NULL, &denoiser) == AURICLE_STATUS_OK);
  show(auricle_denoiser_stream_new(denoiser, 0, 1, &stream));
  show(auricle_denoiser_stream_new(denoiser, 16000, 0, &stream));
  assert(auricle_denoiser_stream_new(denoiser, 16000, 1, &stream) == AURICLE_STATUS_OK);
  show(auricle_denoiser_stream_push(stream, NULL, 1, &cleaned));
  show(auricle_denoiser_stream_push(stream, whole, -1, &cleaned));
  show(auricle_denoiser_stream_push(stream, whole, 1, NULL));
  show(auricle_denoiser_stream_set_attenuation_limit(stream, -1));
  assert(auricle_denoiser_stream_set_attenuation_limit(stream, INFINITY) == AURICLE_STATUS_OK);
  assert(auricle_denoiser_stream_push(stream, NULL, 0, &cleaned) == AURICLE_STATUS_OK && cleaned.frames == 0);

  size_t delay;
  assert(auricle_denoiser_stream_delay(stream, &delay) == AURICLE_STATUS_OK && delay < FRAMES / 2);
  assert(auricle_denoiser_enhance(denoiser, whole, FRAMES, 16000, 1) == AURICLE_STATUS_OK);
  assert(auricle_denoiser_stream_process(stream, live, FRAMES) == AURICLE_STATUS_OK);
  assert(memcmp(whole, live + delay, (FRAMES - delay) * sizeof(float)) == 0);
  assert(auricle_denoiser_stream_finish(stream, &cleaned) == AURICLE_STATUS_OK && cleaned.frames == delay);
  show(auricle_denoiser_stream_process(stream, live, 1));
  auricle_denoiser_stream_free(stream);
  auricle_denoiser_free(denoiser);
  auricle_denoiser_free(NULL);

  AuricleDetector *detector;
  AuricleDetectorStream *listening;
  AuricleFindings found;
  AuricleSegmentRules rules = auricle_segment_rules_default();
  assert(auricle_detector_new(NULL, &detector) == AURICLE_STATUS_OK);
  assert(auricle_detector_stream_new(detector, 16000, 1, &rules, &listening) == AURICLE_STATUS_OK);
  assert(auricle_detector_stream_delay(listening, &delay) == AURICLE_STATUS_OK && delay < FRAMES / 2);
  assert(auricle_detector_stream_push(listening, whole, FRAMES, &found) == AURICLE_STATUS_OK);
  assert(found.detection_count > 1 && found.detections[0].time_s == 0 && found.detections[1].time_s > 0);
  auricle_detector_stream_free(listening);
  rules.onset = 2;
  show(auricle_detector_stream_new(detector, 16000, 1, &rules, &listening));
  show(auricle_detector_stream_finish(listening, &found));
  auricle_detector_free(detector);
  return 0;
}
