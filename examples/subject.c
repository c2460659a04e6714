/* A tiled nearest-box kernel in C, with a reader for the conformance protocol.
 *
 *     numbers              build with       judge with
 *     float64                               boxtheory conform -- ./subject
 *     float32              -DREAL=float     boxtheory conform --precision float32 -- ./subject
 *     8-bit fixed point    -DGRID=255       boxtheory conform --grid 255 -- ./subject
 *
 *     cc -O3 -DGRID=255 -o subject examples/subject.c -lm
 *
 * Add -march=native for wider vectors, and -fopenmp for threads.
 * The reader takes well-formed requests on trust: it is not a general JSON parser.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef GRID
_Static_assert(GRID <= 255, "a coordinate is one byte");
typedef uint8_t Coordinate;
typedef uint16_t Partial; /* holds the gaps of TILE_AXES axes: 256 * 255 < 2^16 */
typedef uint32_t Distance;
#define QUANTISE(x) ((Coordinate)lrint((x) * GRID))
#else
#ifndef REAL
#define REAL double
#endif
typedef REAL Coordinate, Partial, Distance;
#define QUANTISE(x) ((Coordinate)(x))
#endif

enum { TILE_POINTS = 4, TILE_BOXES = 32, TILE_AXES = 256 };
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* The faces of one tile of boxes on one axis, side by side so that they load as vectors. */
typedef struct {
    Coordinate lower[TILE_BOXES], upper[TILE_BOXES];
} Faces;

/* Join the gaps from a point to a tile of boxes, on up to TILE_AXES axes, into `distances`. */
static void add_gaps(const Coordinate *x, const Faces *faces, size_t axes, int manhattan,
                     Distance *distances) {
    Partial partial[TILE_BOXES] = {0};
    for (size_t i = 0; i < axes; i++) {
        for (int b = 0; b < TILE_BOXES; b++) {
            /* This form of the gap is never negative, so it suits unsigned bytes. */
            Coordinate gap = MAX(x[i], faces[i].lower[b]) - MIN(x[i], faces[i].upper[b]);
            partial[b] = manhattan ? partial[b] + gap : MAX(partial[b], gap);
        }
    }
    for (int b = 0; b < TILE_BOXES; b++)
        distances[b] = manhattan ? distances[b] + partial[b] : MAX(distances[b], partial[b]);
}

/* The index of a nearest box for each point. The last tile of each size may be partial. */
static void nearest_boxes(const Coordinate *points, size_t m, const Faces *faces, size_t boxes,
                          size_t n, int manhattan, size_t *nearest) {
#ifdef _OPENMP
#pragma omp parallel for if (m * boxes * n > 100000)
#endif
    for (size_t row = 0; row < m; row += TILE_POINTS) {
        size_t rows = MIN(TILE_POINTS, m - row);
        Distance least[TILE_POINTS] = {0};
        for (size_t box = 0; box < boxes; box += TILE_BOXES) {
            Distance distances[TILE_POINTS][TILE_BOXES] = {{0}};
            for (size_t axis = 0; axis < n; axis += TILE_AXES)
                for (size_t p = 0; p < rows; p++)
                    add_gaps(points + (row + p) * n + axis, faces + box / TILE_BOXES * n + axis,
                             MIN(TILE_AXES, n - axis), manhattan, distances[p]);
            for (size_t p = 0; p < rows; p++) {
                for (size_t b = 0; b < MIN(TILE_BOXES, boxes - box); b++) {
                    if (box + b == 0 || distances[p][b] < least[p]) {
                        least[p] = distances[p][b];
                        nearest[row + p] = box + b;
                    }
                }
            }
        }
    }
}

/* The rest speaks the protocol. */

typedef struct {
    double *values;
    size_t count, capacity;
} Numbers;

static void fail(const char *message) {
    fprintf(stderr, "subject: %s\n", message);
    exit(1);
}

static void append(Numbers *list, double value) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 16;
        list->values = realloc(list->values, list->capacity * sizeof(double));
        if (!list->values) fail("out of memory");
    }
    list->values[list->count++] = value;
}

/* Where the value of a key starts. The key is given with its quotes. */
static char *value_of(char *text, const char *key) {
    size_t length = strlen(key);
    while (strncmp(text, key, length) != 0)
        if (!*text++) fail("a key is missing");
    return text + length + strspn(text + length, ": ");
}

/* Append every number of an array, which may be nested. */
static void read_array(char *text, Numbers *list) {
    int depth = 0;
    do {
        if (!*text) fail("an array does not end");
        if (strchr("[], ", *text)) {
            depth += (*text == '[') - (*text == ']');
            text++;
        } else {
            char *start = text;
            append(list, strtod(start, &text));
            if (text == start) fail("a number is malformed");
        }
    } while (depth > 0);
}

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) fail("out of memory");
    return memory;
}

static void answer(char *request) {
    Numbers labels = {0}, lower = {0}, upper = {0}, rows = {0};
    int manhattan = strncmp(value_of(request, "\"metric\""), "\"manhattan\"", 11) == 0;
    char *box = value_of(request, "\"boxes\"");
    do {
        append(&labels, strtod(value_of(box, "\"class\""), NULL));
        read_array(value_of(box, "\"lower\""), &lower);
        read_array(value_of(box, "\"upper\""), &upper);
        box += strcspn(box, "}");
        box += strspn(box, "} ");
    } while (*box == ',');
    read_array(value_of(request, "\"points\""), &rows);

    size_t boxes = labels.count, n = lower.count / boxes, m = rows.count / n;
    Faces *faces = zeroed((boxes + TILE_BOXES - 1) / TILE_BOXES * n, sizeof *faces);
    Coordinate *points = zeroed(rows.count, sizeof *points);
    size_t *nearest = zeroed(m, sizeof *nearest);
    for (size_t b = 0; b < boxes; b++) {
        for (size_t i = 0; i < n; i++) {
            Faces *tile = faces + b / TILE_BOXES * n + i;
            tile->lower[b % TILE_BOXES] = QUANTISE(lower.values[b * n + i]);
            tile->upper[b % TILE_BOXES] = QUANTISE(upper.values[b * n + i]);
        }
    }
    for (size_t k = 0; k < rows.count; k++) points[k] = QUANTISE(rows.values[k]);
    nearest_boxes(points, m, faces, boxes, n, manhattan, nearest);

    printf("{\"id\": %lld, \"predictions\": [", strtoll(value_of(request, "\"id\""), NULL, 10));
    for (size_t p = 0; p < m; p++) printf("%s%ld", p ? ", " : "", (long)labels.values[nearest[p]]);
    puts("]}");
    fflush(stdout);
    void *used[] = {labels.values, lower.values, upper.values, rows.values, faces, points, nearest};
    for (size_t k = 0; k < sizeof used / sizeof *used; k++) free(used[k]);
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) answer(line);
    free(line);
    return 0;
}
