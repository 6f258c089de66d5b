#include "transforms/audio/features/mel_plan.h"

#include <float.h>
#include <math.h>

#include "base/error.h"

enum { WHISPER_FRAME = 400, WHISPER_HOP = 160 };

framing framing_of(const mel_options *o, int rate)
{
    if (o->preset == PRESET_WHISPER)
        return (framing){WHISPER_FRAME, WHISPER_HOP, -WHISPER_FRAME / 2};
    int length = (int)(rate * o->frame_ms / 1000), hop = (int)(rate * o->hop_ms / 1000);
    return (framing){length, hop, o->snip_edges ? 0 : hop / 2 - length / 2};
}

int64_t framing_count(const mel_options *o, framing f, int64_t samples)
{
    if (o->preset == PRESET_WHISPER)
        return samples / f.hop;
    if (!o->snip_edges)
        return (samples + f.hop / 2) / f.hop;
    return samples < f.length ? 0 : 1 + (samples - f.length) / f.hop;
}

static double window_at(const mel_options *o, int n, int length)
{
    if (o->preset == PRESET_WHISPER)
        return 0.5 - 0.5 * cos(2 * M_PI * n / length);
    double wave = cos(2 * M_PI * n / (length - 1));
    return o->window == WINDOW_HAMMING
               ? 0.54 - 0.46 * wave
               : pow(0.5 - 0.5 * wave, o->window == WINDOW_POVEY ? 0.85 : 1);
}

static int place_of(int bin, int points)
{
    int radix = radix_for(points), rest = points / radix;
    return points == 1 ? 0 : bin % radix * rest + place_of(bin / radix, rest);
}

/* ---- Filters ---- */

static double slaney_mel(double hz)
{
    return hz < 1000 ? 3 * hz / 200 : 15 + 27 * log(hz / 1000) / log(6.4);
}

static double slaney_hz(double mel)
{
    return mel < 15 ? 200 * mel / 3 : 1000 * exp((mel - 15) * log(6.4) / 27);
}

static double kaldi_mel(double hz)
{
    return 1127 * log1p(hz / 700);
}

static double highest_hz(const mel_options *o, int rate)
{
    return o->high_hz > 0 ? o->high_hz : rate / 2.0 + o->high_hz;
}

/* Whisper's triangles are straight in hertz and have one area. Kaldi's are straight in mels and
 * have one height. */
static double corner(const mel_options *o, int rate, int number)
{
    double share = number / (double)(o->mels + 1), low = kaldi_mel(o->low_hz);
    return o->preset == PRESET_WHISPER ? slaney_hz(share * slaney_mel(rate / 2.0))
                                       : low + share * (kaldi_mel(highest_hz(o, rate)) - low);
}

static void design_filters(mel_plan *plan, const mel_options *o)
{
    float *weight = plan->weights;
    for (int mel = 0, first = 0; mel < plan->mels; mel++) {
        double left = corner(o, plan->rate, mel), top = corner(o, plan->rate, mel + 1);
        double right = corner(o, plan->rate, mel + 2);
        double height = plan->is_kaldi ? 1 : 2 / (right - left);
        int bin = first;
        for (; bin < plan->size / 2; bin++) {
            double hz = (double)bin * plan->rate / plan->size;
            double x = plan->is_kaldi ? kaldi_mel(hz) : hz;
            if (x >= right)
                break;
            if (x <= left)
                first = bin + 1;
            else
                *weight++ =
                    (float)(height * fmin((x - left) / (top - left), (right - x) / (right - top)));
        }
        plan->filters[mel] = (mel_filter){first, bin - first};
    }
}

/* ---- The plan ---- */

stoker_status mel_options_check(const mel_options *o, int rate, stoker_error *err)
{
    enum { SHORTEST_FRAME = 8 };
    framing f = framing_of(o, rate);
    if (o->preset == PRESET_WHISPER && rate != WHISPER_RATE)
        return FAIL(err, STOKER_ERROR_DATA,
                    "Whisper's features are made at %d Hz, and the sound has %d; put `resample: "
                    "%d` before `log_mel`",
                    WHISPER_RATE, rate, WHISPER_RATE);
    if (f.length < SHORTEST_FRAME || f.length > MAX_FFT || f.hop < 1 || f.hop > f.length)
        return FAIL(err, STOKER_ERROR_DATA,
                    "at %d Hz a frame has %d samples and the hop %d; a frame needs %d to %d, and "
                    "the hop from 1 to as many",
                    rate, f.length, f.hop, SHORTEST_FRAME, MAX_FFT);
    if (highest_hz(o, rate) > rate / 2.0 || highest_hz(o, rate) <= o->low_hz)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the filters would reach from %g to %g Hz, and a sound at %d Hz ends at %g; "
                    "change `low_hz` or `high_hz`",
                    o->low_hz, highest_hz(o, rate), rate, rate / 2.0);
    return STOKER_OK;
}

stoker_status mel_plan_make(mel_plan *plan, const mel_options *o, int rate, stoker_error *err)
{
    TRY(mel_options_check(o, rate, err));
    plan->rate = rate;
    plan->mels = (int)o->mels;
    plan->frames = framing_of(o, rate);
    plan->is_kaldi = o->preset == PRESET_KALDI;
    plan->scale = (float)o->scale;
    plan->floor = plan->is_kaldi ? FLT_EPSILON : 1e-10F;
    int size = plan->is_kaldi ? 1 : WHISPER_FRAME;
    while (size < plan->frames.length)
        size *= 2;
    plan->size = size;
    for (int n = 0; n < plan->frames.length; n++)
        plan->window[n] = (float)window_at(o, n, plan->frames.length) / 2;
    for (int k = 0; k < size; k++)
        plan->turns[k] = (turn){(float)cos(2 * M_PI * k / size), (float)-sin(2 * M_PI * k / size)};
    for (int bin = 0; bin < size / 2; bin++)
        plan->place[bin] = (int16_t)place_of(bin, size / 2);
    design_filters(plan, o);
    return STOKER_OK;
}
