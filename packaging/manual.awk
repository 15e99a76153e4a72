# Usage: awk -f manual.awk RUN_HELP REPORT_HELP TEMPLATE
# Fills the man page's @SYNOPSIS@, @run@ and @report@ from the --help of those commands.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    sub(/^ +/, "", text)
    return "\\&" text "\n"
}

function add(text) {
    part[command] = part[command] text
}

FILENAME == ARGV[ARGC - 1] {
    printf "%s", ($0 in part) ? part[$0] : $0 "\n"
    next
}

/^usage: / {
    command = "@" $3 "@"
    part["@SYNOPSIS@"] = part["@SYNOPSIS@"] roff(substr($0, 8)) ".br\n"
    next
}

!NF {
    title = ""
    new_paragraph = part[command] != ""
    next
}

/^[A-Z][A-Za-z ]*:$/ {
    title = substr($0, 1, length($0) - 1)
    add(".SS " title "\n")
    next
}

title == "Examples" {
    add(roff($0) ".br\n")
    next
}

# A row of a list: its form, and after two spaces or on the next lines its meaning.
/^  [^ ]/ {
    row = substr($0, 3) "  "
    gap = index(row, "  ")
    add(".TP\n.B " roff(substr(row, 1, gap - 1)))
    if (gap < length(row) - 1)
        add(roff(substr($0, gap + 2)))
    next
}

{
    add((new_paragraph && title == "" ? ".PP\n" : "") roff($0))
    new_paragraph = 0
}
