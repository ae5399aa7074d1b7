"""Stack the challenge's file for each stay into one long table: stack_records.py set-a.tar.gz records.csv"""

import sys
import tarfile
from pathlib import Path

with tarfile.open(sys.argv[1]) as archive, Path(sys.argv[2]).open("x") as table:
    table.write("RecordID,Time,Parameter,Value\n")
    for member in archive:
        if member.name.endswith(".txt") and (record := archive.extractfile(member)):
            stay = Path(member.name).stem
            table.writelines(f"{stay},{line}\n" for line in record.read().decode().splitlines()[1:])
