"""The 31 Elixhauser comorbidity groups, by the ICD-10 codes of Quan et al. (Medical Care, 2005)."""

import re
from functools import cache

GROUPS = {
    "heart_failure": "I099 I110 I130 I132 I255 I420 I425-I429 I43 I50 P290",
    "arrhythmia": "I441-I443 I456 I459 I47-I49 R000 R001 R008 T821 Z450 Z950",
    "valvular_disease": "A520 I05-I08 I091 I098 I34-I39 Q230-Q233 Z952-Z954",
    "pulmonary_circulation": "I26 I27 I280 I288 I289",
    "peripheral_vascular": "I70 I71 I731 I738 I739 I771 I790 I792 K551 K558 K559 Z958 Z959",
    "hypertension_uncomplicated": "I10",
    "hypertension_complicated": "I11-I13 I15",
    "paralysis": "G041 G114 G801 G802 G81 G82 G830-G834 G839",
    "other_neurological": "G10-G13 G20-G22 G254 G255 G312 G318 G319 G32 G35-G37 G40 G41 G931 G934 R470 R56",
    "chronic_pulmonary": "I278 I279 J40-J47 J60-J67 J684 J701 J703",
    "diabetes_uncomplicated": "E100 E101 E109 E110 E111 E119 E120 E121 E129 E130 E131 E139 E140 E141 E149",
    "diabetes_complicated": "E102-E108 E112-E118 E122-E128 E132-E138 E142-E148",
    "hypothyroidism": "E00-E03 E890",
    "renal_failure": "I120 I131 N18 N19 N250 Z490-Z492 Z940 Z992",
    "liver_disease": "B18 I85 I864 I982 K70 K711 K713-K715 K717 K72-K74 K760 K762-K769 Z944",
    "peptic_ulcer": "K257 K259 K267 K269 K277 K279 K287 K289",
    "aids_hiv": "B20-B22 B24",
    "lymphoma": "C81-C85 C88 C96 C900 C902",
    "metastatic_cancer": "C77-C80",
    "solid_tumour": "C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C97",
    "rheumatic_disease": "L940 L941 L943 M05 M06 M08 M120 M123 M30 M310-M313 M32-M35 M45 M461 M468 M469",
    "coagulopathy": "D65-D68 D691 D693-D696",
    "obesity": "E66",
    "weight_loss": "E40-E46 R634 R64",
    "fluid_electrolyte": "E222 E86 E87",
    "blood_loss_anaemia": "D500",
    "deficiency_anaemia": "D508 D509 D51-D53",
    "alcohol_abuse": "F10 E52 G621 I426 K292 K700 K703 K709 T51 Z502 Z714 Z721",
    "drug_abuse": "F11-F16 F18 F19 Z715 Z722",
    "psychoses": "F20 F22-F25 F28 F29 F302 F312 F315",
    "depression": "F204 F313-F315 F32 F33 F341 F412 F432",
}
"""Each entry, or range of entries, is the start of a code without its dot."""

# A dot must follow the third character, which tells ICD-9's E860.0 from ICD-10's E86.0.
_CODE = re.compile(r"([A-Z]\d[0-9A-Z])\.?([0-9A-Z-]{0,4})[+*!†]?")


@cache
def _groups_by_start() -> dict[str, int]:
    groups: dict[str, int] = {}
    for position, entries in enumerate(GROUPS.values()):
        for entry in entries.split():
            first, last = entry.split("-")[0], entry.split("-")[-1]
            for number in range(int(first[1:]), int(last[1:]) + 1):
                start = f"{first[0]}{number:0{len(first) - 1}}"
                groups[start] = groups.get(start, 0) | 1 << position
    return groups


def code_groups(code: str) -> int | None:
    """A bit for each group that the code belongs to, in the order of `GROUPS`. None if it is not an ICD-10 code."""
    match = _CODE.fullmatch(code.upper())
    if match is None:
        return None
    category, detail = match.groups()
    return _groups_by_start().get(category, 0) | _groups_by_start().get(category + detail[:1], 0)
