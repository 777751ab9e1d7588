# The codes that ICD-10's editions give different meanings: WHO's (which the UK uses), and those of
# the US (cm), Australia (am), Canada (ca) and Germany (gm). Each meaning is written as the codes
# of ICD-10-CM and the names in these files that say the same. The first row that matches is used.
# docs/codes.md says which rows were checked against a table.
editions:
  differences:
    E1x.40: {cm am ca: same, gm: E1x.4}
    E1x.41: {cm am: same, ca: E1x.42, gm: E1x.4}
    E1x.42: {cm am: same, ca: E1x.43}
    E1x.50: {am gm: E1x.5, ca: E1x.51}
    E1x.51: {cm am: same, ca: E1x.52, gm: E1x.5}
    E1x.52: {cm am: same, ca: E1x.59}
    E1x.70: {ca: E1x.621, gm: E1x.7}
    E1x.71: {am gm: E1x.7, ca: E1x.621 E1x.52}
    E1x.73: {am: E1x.621, gm: E1x.7}
    # The diabetic foot syndrome, whose ulcer is coded beside it.
    E1x.7[45]: {gm: E1x.7 diabetic_circulation}

    I70.21: {cm am gm: I70.219, who ca: I70.269}
    I70.22: {cm am: I70.229, gm: I70.219}
    I70.23: {cm: same, am: I70.209 L97 ischaemic_ulcer, gm: I70.229}
    I70.24: {cm: same, am: I70.269, gm: I70.209 L97 ischaemic_ulcer}
    I70.25: {cm: same, gm: I70.269}
    I70.26: {cm: same, gm: I70.208}

    L03.01: {cm am gm: L03.019, ca: L03.039}
    L03.02: {cm: same, am gm: L03.039}
    L03.11: {cm: same, am ca gm: L03.119 lower_limb_cellulitis}
    L03.12: {cm: same, am: L03.113}
    L03.13: {am: L03.119 lower_limb_cellulitis}
    L03.14: {am: foot_infection foot}

    # In ICD-10-CM the first digit is the site. Elsewhere it is the stage, and the next the site.
    L89.0: {cm: same, who am ca gm: L89.91}
    L89.[1-5]: {cm: same, who am ca gm: L89.90}
    L89.0?: {cm: same, am gm: L89.91}
    L89.[1-59][0-5]: {cm: same, am gm: L89.90 elsewhere}
    L89.[1-59]6: {cm: same, am: L89.609, gm: L89.90 elsewhere}
    L89.[1-59]7: {am: L89.90 toe, gm: L89.609}
    L89.[1-59][89]: {am gm: L89.90}

    R65.1: {cm: same, who am ca gm: R65.20}
    R65.2: {cm: same, who am ca gm: R65.10}
    T87.4[1-9]: {cm: same, ca: T87.40}
    T87.5[1-9]: {cm: same, ca: T87.50}
  # What a code's name may say, which settles the edition where its system does not.
  cues:
    gangrene: (?<!without )(?<!ohne )gangr
    no gangrene: (without|ohne) gangr
    claudication: claudica|gehstrecke|belastungsinduziert
    rest_pain: rest pain|pain at rest|ruheschmerz
    ischaemic_ulcer: ul[cz]eration
    foot_ulcer: foot ulcer
    no foot_ulcer: multiple (\w+ )*complications|multiplen komplikationen
    no wound: \b(stage|grade|stadium) (1|i)\b|\b1\. grad
    heel: \b(heel|ferse)\b
    toe: \b(toes?|zehen?)\b
    no toe: \bfinger
    elsewhere: schulter-arm|kreuzbein|sacr
    lower_limb_cellulitis: lower limb|unteren extremit
    sepsis: severe sepsis|(?<!non-)(?<!non)infectious origin
    no sepsis: non-?infectious|nichtinfekti
