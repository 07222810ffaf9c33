#!/bin/sh
# Stands in for a report, which is kept as an artifact of its run: report.sh NAME
sh work.sh lines
printf 'entity,debit,credit\nDE,48200,48200\nGB,91750,91750\n' > "$1-$ROTA_DATE.csv"
