// Splits an image into its four bands.

// Each work-item lifts a column on its way to local memory, where the group lifts the rows.
KERNEL void lift_tile(SWEEP(const S, T)) {
    SHARED T rows[LINES][PITCH];
    const Tile tile = find_tile(sweep, ROWS, COLUMNS);
    const Window x = tile.x, y = tile.y;

    FOR_EACH(c, WINDOW_COLUMNS) if (is_loaded(x, c)) {
        __global const S *pixels = image + offset(sweep.image, tile, y.start, x.start + c + wrap(x, c));
        T column[WINDOW_ROWS] = {0};
        FOR_LOADED(r, WINDOW_ROWS, y, r, column[r] = (T)pixels[(r + shift) * sweep.image.y]);
        watch(column, WINDOW_ROWS, is_large);
        if (sweep.y.is_lifted) lift(column, WINDOW_ROWS, y.first, y.last);
        UNROLLED for (int r = 0; r < ROWS; r++) {
            rows[r][c] = scale(column[REACH + r], r & 1 ? y_high_gain : y_low_gain);
        }
    }

    lift_rows(rows, x, 0, sweep.x.is_lifted);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + column_by_band(job, COLUMNS), odd = c & 1;
        if (!inside(x, c)) continue;
        const Region above = either(odd, sweep.ll, sweep.hl), below = either(odd, sweep.lh, sweep.hh);
        __global T *low = (odd ? hl : ll) + offset(above, tile, in_band(y, REACH), in_band(x, c));
        __global T *high = (odd ? hh : lh) + offset(below, tile, in_band(y, REACH + 1), in_band(x, c));
        T column[ROWS];
        UNROLLED for (int r = 0; r < ROWS; r++) {
            column[r] = scale(rows[r][c], odd ? x_high_gain : x_low_gain);
        }
        FOR_INSIDE(r, ROWS, y, REACH + r,
                   *(r & 1 ? high + r / 2 * below.y : low + r / 2 * above.y) = column[r]);
    }
}

// The same for a long row that is not lifted along y. It is folded into the rows of local memory.
KERNEL void lift_row(SWEEP(const S, T)) {
    SHARED T rows[LINES][PITCH];
    const Tile tile = find_tile(sweep, 1, LINES * COLUMNS);
    const Window x = tile.x;

    FOR_EACH(c, WINDOW_COLUMNS) {
        __global const S *pixels = image + offset(sweep.image, tile, tile.y.start, x.start + c);
        T column[LINES] = {0};
        FOR_LOADED(r, LINES, x, r * COLUMNS + c, column[r] = (T)pixels[(r * COLUMNS + shift) * sweep.image.x]);
        watch(column, LINES, is_large);
        UNROLLED for (int r = 0; r < LINES; r++) rows[r][c] = scale(column[r], y_low_gain);
    }

    lift_rows(rows, x, COLUMNS, sweep.x.is_lifted);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + column_by_band(job, COLUMNS), odd = c & 1;
        const Region region = either(odd, sweep.ll, sweep.hl);
        __global T *band = (odd ? hl : ll) + offset(region, tile, tile.y.start, in_band(x, c));
        const T gain = odd ? x_high_gain : x_low_gain;
        FOR_INSIDE(r, LINES, x, r * COLUMNS + c,
                   band[r * COLUMNS / 2 * region.x] = scale(rows[r][c], gain));
    }
}
