procedures:
  amputation:
    snomed: >-
      371186005 405443002 265739006 239592001 239591008 180030006 275095009 397218006 88312006
      721061008 721060009 265736004 79733001 721059004 721056006 772044006 397117006
    icd10: 0Y6
    icd9: "84.1"
    cpt: >-
      28825 28820 28810 28805 28800 27888 27889 27880 27881 27882 27884 27886 27590 27591 27592
      27594 27596 27598 27295
  # Above the ankle.
  major_amputation:
    snomed: 88312006 721061008 721060009 265736004 79733001 721059004 721056006 772044006
    icd10: 0Y6[23478CDFGHJ]
    icd9: 84.1[5-9]
    cpt: 27880 27881 27882 27884 27886 27590 27591 27592 27594 27596 27598 27295
  revascularisation:
    snomed: 112828007 233383008 233384002 76580007
    # A bypass to a vein, or to an artery of the abdomen or pelvis, does not feed the leg.
    icd10: 04[7C][CDHJKLMNPQRSTUVW] 041[CDHJKLMNPQRSTUVW]??[678DFGHJKLMNPQR]
    icd9: 39.25 39.29 38.18
    cpt: >-
      3722? 3723[0-5] 3725[4-9] 372[6-9]? 35556 35566 35571 35583 35585 35587 35656 35666 35671
  dialysis:
    snomed: 302497006 71192002 265764009 108241001
    icd9: 39.95 54.98
    cpt: 90935 90937 90945 90947 90999
  debridement: {snomed: "312775003", cpt: "1104[2-7] 9759[78]"}
  offloading_cast: {cpt: "29445"}
  wound_care: {cpt: "9760[5-8] 1527[5-8]"}
  palliative_care: {snomed: "103735009"}
  foot_examination: {snomed: 401191002 134388005 91161007}

# `words` is a regular expression searched for in the text, whatever its letter case.
medications:
  insulin:
    rxnorm: >-
      311034 311028 311048 311041 484322 2107520 242120 311040 485210 847230 1604539 847239 1670011
      1652639 1653202 847259 1654862 106892 865098 253182 1605101 274783 139825 1670007 86009 51428
      400008
    atc: A10A
    words: ^(?!.*(syringe|needle)).*\binsulin\b
  loop_diuretic:
    rxnorm: 4603 1808 38413 313988 310429
    atc: C03C
    words: \b(furosemide|frusemide|bumetanide|tor[a]?semide|lasix)\b
  anticoagulant:
    rxnorm: 11289 855332
    atc: B01AA B01AE07 B01AF
    words: \b(warfarin|coumadin|apixaban|rivaroxaban|edoxaban|dabigatran)\b
  digoxin: {rxnorm: 3407 197604, atc: C01AA05, words: '\bdigoxin\b'}
  sulfonylurea: {atc: A10BB, words: '\b(gliclazide|glipizide|glimepiride|glyburide)\b'}
  diabetes_drug: {atc: A10BH, words: 'gliptin\b'}
  shared_diabetes_drug: {atc: A10BA, words: '\bmetformin\b|glitazone|gliflozin|glutide'}
  antibiotic: {atc: J01, words: 'cillin\b|\bvancomycin'}
  vasopressor: {atc: C01CA03, words: '\b(norepinephrine|noradrenaline)\b'}
