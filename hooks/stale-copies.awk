# Reads every line of a commit's shared/ and extensions/, as "commit:path:text", and prints the vendored copies that
# `npm run sync-extensions` would change. test/hook/pre-push.test.ts checks that the two agree.

BEGIN {
  NOT_SHIPPED = "/(\\.[^/]*|node_modules|tests?|__tests__|[^/]*\\.(test|spec)\\.[cm]?[jt]s)(/|$)"
  RELATIVE_IMPORT = "(from|import|require)[ (]*[\"']\\.[^\"']*"
  COMMENT = "^[ \t]*(//|/?\\*)"
}

{
  sub(/^[^:]*:/, "")
  path = substr($0, 1, index($0, ":") - 1)
  line = substr($0, length(path) + 2)
  split(path, part, "/")
  importer = part[1] == "shared" ? path : part[1] "/" part[2]

  if (part[1] == "extensions" && part[3] == "vendor") {
    # The first line of a copy is its header.
    if (path in copy) copy[path] = copy[path] line "\n"
    else copy[path] = ""
  } else if (path !~ NOT_SHIPPED) {
    if (part[1] == "shared") source[path] = source[path] line "\n"
    else if (part[3] == "package.json") extension[importer] = 1
    if (path ~ /\.[cm]?[jt]s$/ && line !~ COMMENT) record_imports(importer, path, line)
  }
}

END {
  for (dir in extension) check_copies(dir, dir)
  for (path in copy) print "  orphan: " path
}

# Records the shared files that one line imports. `importer` is an extension's folder or a shared file.
function record_imports(importer, path, line,    target) {
  while (match(line, RELATIVE_IMPORT)) {
    target = substr(line, RSTART, RLENGTH)
    line = substr(line, RSTART + RLENGTH)
    sub(/^[^.]*(\.\/)?/, "", target)
    target = path "/../" target
    while (sub(/[^\/]+\/\.\.\//, "", target)) continue
    sub(/^extensions\/[^\/]+\/vendor\//, "shared/", target)
    imports[importer, target] = 1
    sub(/\.js$/, "", target)
    imports[importer, target ".ts"] = 1
    if (target ~ /^shared\/reminders\//) {
      imports[importer, "shared/reminders/contract.ts"] = 1
      imports[importer, "shared/reminders/manager.ts"] = 1
      imports[importer, "shared/reminders/renderer.ts"] = 1
    }
  }
}

# Checks the extension's copy of each file that `importer` imports, directly or not. Each is then deleted from `copy`,
# so that only orphans remain there.
function check_copies(dir, importer,    path, wanted) {
  for (path in source) {
    wanted = dir "/vendor" substr(path, length("shared/"))
    if (!((importer, path) in imports) || wanted in checked) continue
    checked[wanted] = 1
    if (!(wanted in copy)) print "  missing: " wanted
    else if (copy[wanted] != source[path]) print "  stale: " wanted
    delete copy[wanted]
    check_copies(dir, path)
  }
}
