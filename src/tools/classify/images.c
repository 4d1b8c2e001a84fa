/* Which pictures to classify, and what each is expected to be. */
#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/path.h"
#include "formats/accents.h"
#include "formats/encoding.h"
#include "formats/table/grid.h"
#include "tools/classify/classify.h"

/* Those that cannot be decoded are here too, so that they are reported and not passed over. */
#define ENDINGS "png|jpg|jpeg|jfif|ppm|pgm|pnm|npy|gif|bmp|webp|tif|tiff|heic|avif"
#define CLASS_HEADINGS \
  "label|labels|class|classes|target|category|expected|class_id|class id|label_id|class_name|y"

enum { SAMPLED_ROWS = 60 };

static bool has_picture_ending(const char *start, const char *end) {
  char ending[8] = "";
  const char *dot = end;
  while (dot > start && dot[-1] != '.' && end - dot < 6) dot--;
  memcpy(ending, dot, (size_t)(end - dot));
  return dot > start && dot[-1] == '.' && oxl_choice_index(ENDINGS, ending) >= 0;
}

static const char *kept(oxl_images *images, const char *text) {
  return oxl_arena_text(&images->arena, text);
}

static oxl_status add(oxl_images *images, const char *path, oxl_error *err) {
  oxl_image image = {kept(images, path)};
  return image.path && OXL_PUSH(images, image) ? OXL_OK : oxl_no_memory(err);
}

/* The folders that are being walked, so that a link back to one is not followed. */
typedef struct walk {
  const struct walk *above;
  struct stat info;
} walk;

static oxl_status add_folder(oxl_images *images, const char *path, const walk *above,
                             oxl_error *err) {
  walk here = {above};
  for (stat(path, &here.info); above; above = above->above)
    if (above->info.st_ino == here.info.st_ino && above->info.st_dev == here.info.st_dev)
      return OXL_OK;
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(path, &folder, err);
  for (size_t i = 0; status == OXL_OK && i < folder.count; i++) {
    const oxl_folder_entry *e = &folder.items[i];
    if (*e->name == '.') continue;
    if (oxl_is_folder(e->path))
      status = add_folder(images, e->path, &here, err);
    else if (has_picture_ending(e->name, e->name + strlen(e->name)))
      status = add(images, e->path, err);
    else
      images->ignored++;
  }
  oxl_folder_free(&folder);
  return status;
}

oxl_status oxl_images_add(oxl_images *images, const char *path, oxl_error *err) {
  if (!oxl_is_folder(path)) return add(images, path, err);
  size_t before = images->count;
  OXL_TRY(add_folder(images, path, NULL, err));
  if (images->count > before) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT, "the folder '%s' holds no pictures", path);
}

void oxl_images_free(oxl_images *images) {
  oxl_free(images->items);
  oxl_arena_free(&images->arena);
  *images = (oxl_images){0};
}

/* ---- Lists ---- */

typedef struct {
  oxl_grid grid;
  const char *folder;
  const oxl_map *known; /* Or NULL. The names of files that count, whatever their endings. */
  int class_column;     /* -1 unless a heading names it. */
  oxl_arena scratch;
  bool failed;
} list;

typedef struct {
  const char *path, *expected;
  bool exists;
} entry;

static char *trimmed(list *l, const char *start, const char *end) {
  static const char spaces[] = " \t", no_break[] = "\u00a0";
  for (;; start += 2) {
    while (start < end && strchr(spaces, *start)) start++;
    if (end - start < 2 || memcmp(start, no_break, 2) != 0) break;
  }
  for (;; end -= 2) {
    while (start < end && strchr(spaces, end[-1])) end--;
    if (end - start < 2 || memcmp(end - 2, no_break, 2) != 0) break;
  }
  char *text = oxl_arena_string(&l->scratch, start, (size_t)(end - start));
  l->failed |= !text;
  return text;
}

static char *cell_at(list *l, const oxl_row *row, size_t column) {
  oxl_bytes cell = oxl_cell(&l->grid, row, column);
  return trimmed(l, (const char *)cell.data, (const char *)cell.data + cell.size);
}

/* Beside the list, or else from the current folder. */
static entry look_for(list *l, const char *name) {
  const char *path = name;
  if (name && *name != '/' && strcmp(l->folder, ".") != 0)
    path = oxl_path_join(&l->scratch, l->folder, name);
  l->failed |= !path;
  if (path && !access(path, F_OK)) return (entry){path, .exists = true};
  return name && !access(name, F_OK) ? (entry){name, .exists = true} : (entry){path};
}

/* Windows puts backslashes between folders, and macOS parts accents from their letters. */
static entry locate(list *l, char *name) {
  entry found = look_for(l, name);
  if (!found.exists && strchr(name, '\\')) {
    for (char *at = name; (at = strchr(at, '\\'));) *at = '/';
    found = look_for(l, name);
  }
  for (int turn = 0; !found.exists && turn < 2; turn++) {
    const char *respelt = (turn ? oxl_part_accents : oxl_join_accents)(&l->scratch, name);
    entry other = respelt && !strcmp(respelt, name) ? found : look_for(l, respelt);
    if (other.exists) return other;
  }
  return found;
}

static bool is_file_name(const list *l, const char *start, const char *end) {
  const char *name = end;
  while (name > start && name[-1] != '/' && name[-1] != '\\') name--;
  return has_picture_ending(start, end) ||
         (l->known && oxl_map_get(l->known, name, (size_t)(end - name)));
}

/* In a whole line, the class follows the last picture's name and a space. */
static const char *end_of_name(const list *l, const char *cell) {
  for (const char *end = cell + strlen(cell); end > cell; end--) {
    if ((!*end || isspace((unsigned char)*end)) && is_file_name(l, cell, end)) return end;
    if (l->grid.separator != '\n') break;
  }
  return NULL;
}

/* With no path for a row that names no picture. */
static entry read_row(list *l, const oxl_row *row) {
  for (size_t k = 0; k < row->filled; k++) {
    char *cell = cell_at(l, row, k);
    if (!cell || !*cell) continue;
    const char *end = end_of_name(l, cell);
    char *name = end ? trimmed(l, cell, end) : cell;
    entry found = name ? locate(l, name) : (entry){0};
    if (!found.path || (!end && (!found.exists || oxl_is_folder(found.path)))) continue;
    size_t next = l->class_column >= 0                                  ? (size_t)l->class_column
                  : k == 1 && row->filled == 2 && l->class_column == -1 ? 0
                                                                        : k + 1;
    found.expected = end && *end ? trimmed(l, end, end + strlen(end)) : cell_at(l, row, next);
    if (found.expected && !*found.expected) found.expected = NULL;
    return found;
  }
  return (entry){0};
}

/* Cuts the text with the separator under which most rows name pictures. Gives how well they do. */
static oxl_status open_list(list *l, const char *text, int *best, oxl_error *err) {
  char chosen = '\n';
  *best = 0;
  for (const char *candidate = "\t;,|\n "; *candidate; candidate++) {
    l->grid = (oxl_grid){*candidate, true};
    oxl_status status = oxl_grid_split(&l->grid, text, SAMPLED_ROWS, err);
    int score = 0;
    for (size_t i = 0; status == OXL_OK && i < l->grid.rows.count; i++) {
      const oxl_row *row = &l->grid.rows.items[i];
      entry found = read_row(l, row);
      if (found.path) score += 4 + 4 * found.exists + (row->count > 1 && *candidate != ' ');
    }
    if (score > *best) *best = score, chosen = *candidate;
    oxl_grid_free(&l->grid);
    if (status != OXL_BAD_FILE) OXL_TRY(status);
  }
  l->grid.separator = chosen;
  return *best ? oxl_grid_split(&l->grid, text, SIZE_MAX, err) : OXL_OK;
}

/* Under headings of which none names the class, what comes before the path is a row's number. */
static void read_heading(list *l, const oxl_row *row) {
  l->class_column = row->filled > 1 ? -2 : -1;
  for (size_t k = 0; l->class_column < 0 && k < row->filled; k++) {
    const char *heading = cell_at(l, row, k);
    if (heading && oxl_choice_index(CLASS_HEADINGS, heading) >= 0) l->class_column = (int)k;
  }
}

static oxl_status add_rows(list *l, oxl_images *images, oxl_error *err) {
  size_t before = images->count;
  for (const oxl_row *row = l->grid.rows.items; row < l->grid.rows.items + l->grid.rows.count;
       row++) {
    oxl_arena_rewind(&l->scratch, (oxl_arena_mark){0});
    entry found = read_row(l, row);
    if (!found.path && images->count == before) {
      read_heading(l, row);
      continue;
    }
    char *first = found.path ? NULL : cell_at(l, row, 0);
    if (first && *first && *first != '`')
      found = locate(l, first); /* It is reported in its turn. */
    if (!found.path) continue;
    if (!found.exists) OXL_TRY(oxl_check_utf8(oxl_bytes_of(found.path), err));
    OXL_TRY(add(images, found.path, err));
    if (found.expected &&
        !(images->items[images->count - 1].expected = kept(images, found.expected)))
      return oxl_no_memory(err);
  }
  return OXL_OK;
}

static oxl_status read_list(oxl_images *images, const char *text, const char *folder,
                            const oxl_map *known, oxl_error *err) {
  list l = {.folder = folder, .known = known, .class_column = -1};
  int score;
  oxl_status status = open_list(&l, text, &score, err);
  if (status == OXL_OK && score) status = add_rows(&l, images, err);
  oxl_grid_free(&l.grid);
  oxl_arena_free(&l.scratch);
  return l.failed ? oxl_no_memory(err) : status;
}

oxl_status oxl_images_add_listed(oxl_images *images, const char *text, const char *folder,
                                 oxl_error *err) {
  size_t before = images->count;
  OXL_TRY(read_list(images, text, folder, NULL, err));
  return images->count > before ? OXL_OK : oxl_fail(err, OXL_BAD_INPUT, "it names no pictures");
}

/* ---- Expected classes ---- */

static const char *without_dot(const char *path) {
  return strncmp(path, "./", 2) ? path : path + 2;
}

/* A row is for the picture whose path ends as its own does; of several, the longest counts. Failing
 * that, it is for one of the same name, unless two rows have that. */
static oxl_status expect_by_name(oxl_images *images, oxl_images *rows, oxl_error *err) {
  oxl_map by_path = {0}, by_name = {0};
  oxl_image ambiguous = {0};
  oxl_status status = OXL_OK;
  for (oxl_image *row = rows->items; status == OXL_OK && row < rows->items + rows->count; row++) {
    if (!(row->path = oxl_join_accents(&rows->arena, row->path))) {
      status = oxl_no_memory(err);
      break;
    }
    const oxl_image *twin = oxl_map_get_name(&by_path, without_dot(row->path));
    if (twin && twin->expected && row->expected && strcmp(twin->expected, row->expected) != 0)
      status = oxl_fail(err, OXL_BAD_INPUT, "it gives '%s' two classes", row->path);
    if (!oxl_map_put_name(&by_path, without_dot(row->path), row)) status = oxl_no_memory(err);
    const char *name = oxl_path_name(row->path);
    if (!twin &&
        !oxl_map_put_name(&by_name, name, oxl_map_get_name(&by_name, name) ? &ambiguous : row))
      status = oxl_no_memory(err);
  }
  for (size_t i = 0; status == OXL_OK && i < images->count; i++) {
    oxl_image *image = &images->items[i];
    const char *path = oxl_join_accents(&rows->arena, image->path);
    const oxl_image *row = path ? oxl_map_get_name(&by_path, path) : NULL;
    for (const char *at = path; at && !row && (at = strchr(at, '/'));)
      row = oxl_map_get_name(&by_path, ++at);
    if (path && !row) row = oxl_map_get_name(&by_name, oxl_path_name(path));
    if (path && (!row || !row->expected))
      status = oxl_fail(err, OXL_BAD_INPUT, "it has no class for '%s'", image->path);
    else if (!path || !(image->expected = kept(images, row->expected)))
      status = oxl_no_memory(err);
  }
  oxl_map_free(&by_path);
  oxl_map_free(&by_name);
  return status;
}

/* One row, or one column, which may have a heading. */
static oxl_status expect_in_order(oxl_images *images, oxl_grid *grid, const char *text,
                                  oxl_error *err) {
  OXL_TRY(oxl_grid_split(grid, text, SIZE_MAX, err));
  bool is_row = grid->rows.count == 1;
  if (is_row) {
    oxl_grid_free(grid);
    OXL_TRY(oxl_choose_separator(text, &grid->separator, err));
    OXL_TRY(oxl_grid_split(grid, text, SIZE_MAX, err));
  }
  const oxl_row *rows = grid->rows.items;
  size_t count = is_row && grid->rows.count ? rows->filled : grid->rows.count;
  size_t first =
      !is_row && count && oxl_choice_index(CLASS_HEADINGS, oxl_cell_text(grid, rows, 0)) >= 0;
  if (count - first != images->count)
    return oxl_fail(err, OXL_BAD_INPUT, "it has %zu classes, for %zu %s", count - first,
                    images->count, images->are_samples ? "samples" : "pictures");
  for (size_t i = first; i < count; i++) {
    const char *cell = is_row ? oxl_cell_text(grid, rows, i) : oxl_cell_text(grid, &rows[i], 0);
    if (!(images->items[i - first].expected = kept(images, cell))) return oxl_no_memory(err);
  }
  return OXL_OK;
}

oxl_status oxl_images_expect(oxl_images *images, const char *text, oxl_error *err) {
  oxl_images rows = {0};
  oxl_grid grid = {'\n', true};
  oxl_map known = {0};
  bool has_memory = true;
  for (size_t i = 0; has_memory && images->are_samples && i < images->count; i++) {
    const char *name = oxl_path_name(images->items[i].path);
    /* A folder that is called as a number could not be told from a class. */
    if (!name[strspn(name, "0123456789")]) continue;
    const char *typed = oxl_join_accents(&rows.arena, name);
    has_memory =
        typed && oxl_map_put_name(&known, name, images) && oxl_map_put_name(&known, typed, images);
  }
  oxl_status status = has_memory ? read_list(&rows, text, ".", &known, err) : oxl_no_memory(err);
  oxl_map_free(&known);
  if (status == OXL_OK)
    status =
        rows.count ? expect_by_name(images, &rows, err) : expect_in_order(images, &grid, text, err);
  oxl_grid_free(&grid);
  oxl_images_free(&rows);
  return status;
}

oxl_status oxl_images_expect_folders(oxl_images *images, oxl_error *err) {
  for (size_t i = 0; i < images->count; i++) {
    const char *folder = oxl_path_folder(&images->arena, images->items[i].path);
    if (folder && *oxl_path_name(folder) == '.') folder = oxl_path_real(&images->arena, folder);
    if (!folder)
      return oxl_fail(err, OXL_IO_ERROR, "cannot find the folder of '%s'", images->items[i].path);
    images->items[i].expected = oxl_path_name(folder);
  }
  return OXL_OK;
}
