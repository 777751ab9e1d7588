# For each kind of quantity: the unit that Footwatch keeps, and how other units convert to it, as
# a factor or as [factor, offset]. Spellings of one unit share a line. Letter case, spaces,
# brackets and {annotations} are ignored.
quantities:
  length: {unit: cm, from: {cm centimeter centimeters centimetre centimetres: 1, mm millimeter millimeters millimetre millimetres: 0.1, m: 100, in_i in inch inches: 2.54}}
  area: {unit: cm2, from: {cm2 sqcm: 1, mm2 sqmm: 0.01, in2 sin_i sqin: 6.4516}}
  temperature: {unit: Cel, from: {cel c degc celsius degreesc degreescelsius centigrade: 1, degf f fahrenheit degreesf degreesfahrenheit: [0.5555555555555556, -17.77777777777778]}}
  pressure: {unit: "mm[Hg]", from: {mmhg: 1, kpa: 7.5006}}
  weight: {unit: kg, from: {kg: 1, g: 0.001, lb_av lb lbs: 0.45359237, oz_av oz: 0.028349523125}}
  rate: {unit: /min, from: {/min 1/min bpm beats/min beats/minute breaths/min breaths/minute br/min insp/min b/min beat/min breath/min brpm resp/min resps/min count/min counts/min /minute min-1 perminute beatsperminute breathsperminute: 1}}
  ratio: {unit: "1", from: {1 ratio index: 1}}
  count: {unit: "1", from: {"1 # score points": 1}}
  percentage: {unit: "%", from: {"% percent": 1}}
  HbA1c unit: {unit: "%", from: {"% percent %oftotalhgb %hb": 1, mmol/mol: [0.09148, 2.152]}}
  creatinine unit: {unit: mg/dL, from: {mg/dl: 1, umol/l mcmol/l micromol/l: 0.011312217194570135}}
  glucose unit: {unit: mg/dL, from: {mg/dl: 1, mmol/l: 18.01477211313277}}
  lactate unit: {unit: mmol/L, from: {mmol/l meq/l: 1, mg/dl: 0.111}}
  cholesterol unit: {unit: mg/dL, from: {mg/dl: 1, mmol/l: 38.67}}
  albumin unit: {unit: g/dL, from: {g/dl gm/dl: 1, g/l gm/l: 0.1}}
  haemoglobin unit: {unit: g/dL, from: {g/dl gm/dl: 1, g/l gm/l: 0.1, mmol/l: 1.61}}
  concentration: {unit: mg/L, from: {mg/l ug/ml mcg/ml: 1, mg/dl: 10}}
  cell count: {unit: 10*9/L, from: {10*9/l 109/l 10e9/l x109/l x10e9/l 10*3/ul 103/ul 10e3/ul x103/ul x10e3/ul k/ul k/mm3 10*3/mm3 thou/ul thou/mm3 thousand/ul thous/ul k/cumm k/mcl x10*9/l x10*3/ul 103/mm3 x103/mcl 103/mcl 10(3)/mcl x10(3)/mcl 10(3)/ul x10(3)/ul 10(9)/l x10(9)/l /nl: 1, /ul cells/ul /mcl /mm3 cells/mm3 /cumm: 0.001}}
  filtration rate: {unit: "mL/min/{1.73_m2}", from: {ml/min ml/min/1.73m2 ml/min/1.73_m2 ml/min/1.73sqm ml/min/1.73: 1}}
  albumin/creatinine ratio: {unit: mg/g, from: {mg/g ug/mg mcg/mg: 1, mg/mmol g/mol: 8.84}}
  body mass index: {unit: kg/m2, from: {kg/m2: 1}}
  sedimentation rate: {unit: mm/h, from: {mm/h mm/hr mm/hour mm/1sthour: 1}}
  urea nitrogen unit: {unit: mg/dL, from: {mg/dl: 1, mmol/l: 2.801}}
  enzyme activity: {unit: U/L, from: {u/l iu/l unit/l units/l intunit/l intlunit/l: 1, ukat/l: 60}}
  plantar pressure: {unit: kPa, from: {kpa: 1, n/cm2: 10}}
  resistance: {unit: kOhm, from: {kohm: 1, ohm: 0.001}}
