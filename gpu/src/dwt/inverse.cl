// Merges four bands into an image. The host defines SHRINKS, and the rules SOFT, HARD and MAGNITUDE.

// Applies the sweep's rule to the sample at (y, x) of the image, whose band's thresholds start at
// `first`.
INLINE T shrink(T sample, Sweep sweep, __global const T *thresholds, i64 first, Tile tile, i64 y, i64 x) {
    if (first < 0) return sample;
    const T t = thresholds[first + offset(sweep.thresholds, tile, y, x)];
    if (sweep.rule == HARD) return -t < sample && sample < t ? 0 : sample;
    if (T_IS_FLOAT && sweep.rule == MAGNITUDE) return sample < 0 ? -sample : sample;
    const T below = sample > t ? t : sample;
    return sample - (below < -t ? -t : below);
}

// The group lifts the rows in local memory. Each work-item then lifts a column on its way out.
KERNEL void lift_tile(SWEEP(T, const T)) {
    SHARED T rows[LINES][PITCH];
    const Tile tile = find_tile(sweep, ROWS, COLUMNS);
    const Window x = tile.x, y = tile.y;

    FOR_EACH(job, WINDOW_COLUMNS) {
        const int c = column_by_band(job, WINDOW_COLUMNS), odd = c & 1;
        if (!is_loaded(x, c)) continue;
        const Region above = either(odd, sweep.ll, sweep.hl), below = either(odd, sweep.lh, sweep.hh);
        const i64 at = in_band(x, c) + wrap(x, c) / 2;
        __global const T *low = (odd ? hl : ll) + offset(above, tile, in_band(y, 0), at);
        __global const T *high = (odd ? hh : lh) + offset(below, tile, in_band(y, 1), at);
        T column[WINDOW_ROWS] = {0};
        FOR_LOADED(r, WINDOW_ROWS, y, r,
                   column[r] = r & 1 ? high[(r / 2 + shift / 2) * below.y]
                                     : low[(r / 2 + shift / 2) * above.y]);
        watch(column, WINDOW_ROWS, is_large);
        const T gain = odd ? x_high_gain : x_low_gain;
        if (!SHRINKS) {
            UNROLLED for (int r = 0; r < WINDOW_ROWS; r++) rows[r][c] = scale(column[r], gain);
            continue;
        }
        UNROLLED for (int r = 0; r < WINDOW_ROWS; r++) rows[r][c] = column[r];
        for (int r = 0; r < WINDOW_ROWS; r++) if (is_loaded(y, r)) {
            const i64 first = r & 1 ? (odd ? sweep.hh_threshold : sweep.lh_threshold)
                                    : (odd ? sweep.hl_threshold : sweep.ll_threshold);
            const T shrunk = shrink(rows[r][c], sweep, thresholds, first, tile, y.start + r, x.start + c);
            rows[r][c] = scale(shrunk, gain);
        }
    }

    lift_rows(rows, x, 0, sweep.x.is_lifted);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + job;
        if (!inside(x, c)) continue;
        T column[WINDOW_ROWS];
        UNROLLED for (int r = 0; r < WINDOW_ROWS; r++) {
            column[r] = scale(rows[r][c], r & 1 ? y_high_gain : y_low_gain);
        }
        if (sweep.y.is_lifted) lift(column, WINDOW_ROWS, y.first, y.last);
        __global T *pixels = image + offset(sweep.image, tile, y.start + REACH, x.start + c);
        FOR_INSIDE(r, ROWS, y, REACH + r, pixels[r * sweep.image.y] = column[REACH + r]);
    }
}

// The same for a long row that is not lifted along y. It is folded into the rows of local memory.
KERNEL void lift_row(SWEEP(T, const T)) {
    SHARED T rows[LINES][PITCH];
    const Tile tile = find_tile(sweep, 1, LINES * COLUMNS);
    const Window x = tile.x;

    FOR_EACH(job, WINDOW_COLUMNS) {
        const int c = column_by_band(job, WINDOW_COLUMNS), odd = c & 1;
        const Region region = either(odd, sweep.ll, sweep.hl);
        __global const T *band = (odd ? hl : ll) + offset(region, tile, tile.y.start, in_band(x, c));
        const T gain = odd ? x_high_gain : x_low_gain, early_gain = SHRINKS ? (T)1 : gain;
        FOR_LOADED(r, LINES, x, r * COLUMNS + c,
                   rows[r][c] = scale(band[(r * COLUMNS / 2 + shift / 2) * region.x], early_gain));
        if (SHRINKS) for (int r = 0; r < LINES; r++) if (is_loaded(x, r * COLUMNS + c)) {
            const i64 first = odd ? sweep.hl_threshold : sweep.ll_threshold;
            const i64 at = x.start + r * COLUMNS + c;
            const T sample = rows[r][c];
            watch(&sample, 1, is_large);
            rows[r][c] = scale(shrink(sample, sweep, thresholds, first, tile, tile.y.start, at), gain);
        }
    }

    lift_rows(rows, x, COLUMNS, sweep.x.is_lifted);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + job;
        __global T *pixels = image + offset(sweep.image, tile, tile.y.start, x.start + c);
        FOR_INSIDE(r, LINES, x, r * COLUMNS + c,
                   pixels[r * COLUMNS * sweep.image.x] = scale(rows[r][c], y_low_gain));
    }
}
