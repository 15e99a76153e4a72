# Usage: awk -f manual.awk HELP TEMPLATE
# Fills the man page's @SYNOPSIS@ and @COMMANDS@ from the output of `cuwarden --help`.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    sub(/^ +/, "", text)
    return "\\&" text "\n"
}

# The help is a paragraph of usage, and then prose with indented lists of flags.
NR == FNR {
    if (!NF) {
        past_usage = 1
        new_paragraph = part["@COMMANDS@"] != ""
    } else if (!past_usage) {
        sub(/^usage:/, "")
        part["@SYNOPSIS@"] = part["@SYNOPSIS@"] roff($0) ".br\n"
    } else if (/^ +-/) {
        match($0, /^ +-[^ ]+(,? -[^ ]+)*( [A-Z]+ )?/)
        flag = substr($0, 1, RLENGTH)
        meaning = substr($0, RLENGTH + 1)
        part["@COMMANDS@"] = part["@COMMANDS@"] ".TP\n.B " roff(flag) roff(meaning)
        new_paragraph = 1
    } else {
        part["@COMMANDS@"] = part["@COMMANDS@"] (new_paragraph ? ".PP\n" : "") roff($0)
        new_paragraph = 0
    }
    next
}

$0 in part { printf "%s", part[$0]; next }
{ print }
