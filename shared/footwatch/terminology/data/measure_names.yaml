# How a measurement with a local code, or with none, is known by its name. The name is put in lower
# case, with a space for any punctuation. It must hold `called`, and its other words must all be in
# `with` or `anywhere`, or be a unit, or a side where the measure is `sided`. So "Room temperature"
# and "Heart rate goal" are not read.
#   lacks_codes: a LOINC code that no list holds may still be this, if its own name says so.
#   narrows: the measure whose code senders also use for this one.
#   unit: assumed where none is sent.
#   needs_unit, range: what tells a blood test from a test of urine by the same name.
measure_names:
  anywhere: level|result|value|reading|measured|measurement|recorded|test|of|the|in|at|on|by|o e|poc
  measures:
    toe_pressure:
      called: (toe|hallux|digital)( systolic)?( blood)? (pressures?|s?bp)|(systolic )?(blood pressure|s?bp|pressure) (?=.*\b(toe|hallux))|toe systolic
      with: systolic|absolute|great|big|first|1st|toe|hallux|foot|ppg|doppler|resting|tp
      sided: true
      lacks_codes: true
      narrows: systolic
      unit: mmHg
    ankle_pressure:
      called: (ankle|dorsalis pedis|posterior tibial|dp|pt)( artery)?( systolic)?( blood)? (pressures?|s?bp)|ankle systolic
      with: systolic|absolute|highest|doppler|resting|leg|foot
      sided: true
      lacks_codes: true
      narrows: systolic
      unit: mmHg
    tbi:
      called: tbp?i|toe (to )?brachial( pressure)? (index|ratio)
      with: &index ratio|index|resting|rest|doppler|foot|leg|side|lower (limb|extremity)|(great )?toe
      sided: true
      lacks_codes: true
    abi:
      called: abp?i|ankle (to )?(brachial|arm)( systolic)?( pressure)? (index|ratio)
      with: [*index, '|score|ankle']
      sided: true
      lacks_codes: true
    tcpo2:
      called: tc ?p?o2|tcom|ptco2|transcutaneous (oximetry|oxygen( pressure| tension)?|p?o2)
      with: foot|forefoot|dorsum|dorsal|periwound|supine|baseline|room air|partial pressure
      sided: true
      lacks_codes: true
    pedal_pulse:
      called: (pedal|foot|dp|pt|dorsalis pedis|posterior tibial|post tib(ial)?)(?=.*\b(pulses?|doppler signals?)\b)|^pulses?(?=.*\b(pedal|foot|dp|pt|dorsalis|tibial)\b)|dorsalis pedis|posterior tibial
      with: pulses?|doppler|signals?|pedal|foot|dp|pt|and|artery|palpation|palpable|strength|quality|assessment
      sided: true
      lacks_codes: true
    monofilament:
      called: monofilament|semmes weinstein|protective sensation
      with: 10 ?g|10 gram|5 07|foot|sensation|exam(ination)?|testing|score|sites|felt
      sided: true
      lacks_codes: true
    probe_to_bone:
      called: prob(es?|ing) to bone|ptb test|bone probe
      with: ptb|wound|ulcer|foot|heel|toe
      sided: true
      lacks_codes: true
    skin_temperature:
      called: (skin|dermal|foot|toe|hallux|heel|plantar|midfoot|forefoot)( skin| surface)? temp(erature)?
      with: infrared|foot|great|plantar|heel|hallux|midfoot|forefoot|(1st|3rd|5th) (mth|metatarsal( head)?)
      sided: true
      narrows: temperature

    wound_length:
      called: (wound|ulcer)( size)? length|length of( the)? (wound|ulcer)
      with: &of_a_wound foot|heel|toe|hallux|plantar|diabetic|dfu|assessment|lda
      sided: true
      needs_unit: true
    wound_width: {called: '(wound|ulcer)( size)? width|width of( the)? (wound|ulcer)', with: *of_a_wound, sided: true, needs_unit: true}
    wound_depth: {called: '(wound|ulcer)( size)? depth|depth of( the)? (wound|ulcer)', with: *of_a_wound, sided: true, needs_unit: true}
    wound_area: {called: '(wound|ulcer)( surface)? area|area of( the)? (wound|ulcer)', with: *of_a_wound, sided: true, needs_unit: true}
    wound_status: {called: '(wound|ulcer)( healing)? (status|progress|outcome)', with: *of_a_wound, sided: true}
    wound_exudate:
      called: (wound|ulcer) (drainage|exudate|discharge) (amount|level)|exudate (amount|level)
      with: *of_a_wound
      sided: true
    wound_drainage:
      called: (wound|ulcer) (drainage|exudate|discharge)|exudate
      with: [*of_a_wound, '|type|description|character(istics)?|appearance']
      sided: true
    wound_tissue:
      called: (wound|ulcer) (bed|base|tissue)
      with: [*of_a_wound, '|tissue|type|appearance|description']
      sided: true
    periwound:
      called: peri ?wound
      with: [*of_a_wound, '|skin|appearance|condition|description']
      sided: true
    wound_infection:
      called: (wound|ulcer) infect(ion|ed)
      with: [*of_a_wound, '|(clinical )?signs|present']
      sided: true
    infection_grade:
      called: (iwgdf|idsa|pedis)(?=.*\b(infection|idsa)\b)|idsa
      with: foot|infection|grade|severity|class(ification)?
      sided: true
    wound_culture:
      called: (wound|ulcer|tissue|abscess|bone|pus)(?=.*\b(culture|cx|swab|m ?c ?s)\b)
      with: [&cultured 'cultures?|cx|m ?c ?s|(an)?aerobic|bacterial?|routine|final|and|with|sensitivit\w+|organism|identified', '|swab|deep|gram stain|foot|heel|toe']
      sided: true
      lacks_codes: true
    blood_culture:
      called: blood (cultures?|cx)|culture blood|bcx
      with: [*cultured, '|peripheral|bottle|set|[12]|x ?2']

    temperature:
      called: temp(erature)?
      with: body|core|oral|tympanic|ear|axillary|rectal|temporal( artery)?|bladder|o?esophageal|patient|triage|vitals?( signs?)?
    heart_rate:
      called: heart rate|pulse( rate)?|hr
      with: &vital patient|triage|vitals?( signs?)?|resting|monitor(ed)?|sitting|supine|lying
    respiratory_rate:
      called: resp(iratory|iration)?( rate)?|resps|respirations|breathing rate|rr
      with: [*vital, '|observed|spontaneous|total']
    mean_pressure:
      called: map|mean( arterial)?( blood)? pressure|(n?i?bp|abp|blood pressure) mean|mean bp
      with: &cuff [*vital, '|non ?invasive|invasive|arterial( line)?|cuff|manual|automatic|calculated|(left|right|l|r) arm']
    systolic:
      called: sbp|systolic|(n?i?bp|abp) sys
      with: [*cuff, '|blood pressure|pressure|n?i?bp|abp']
    diastolic:
      called: dbp|diastolic|(n?i?bp|abp) dias?
      with: [*cuff, '|blood pressure|pressure|n?i?bp|abp']
    blood_pressure: {called: 'blood pressure|n?i?bp', with: *cuff}
    news2:
      called: news ?2?|national early warning score( 2)?
      with: score|total|aggregate|royal college of physicians
      lacks_codes: true
    consciousness:
      called: ac?vpu|(level of )?consciousness|conscious level
      with: scale|score|alert|confusion|voice|pain|unresponsive
      lacks_codes: true
    weight: {called: weight, with: body|patient|actual, needs_unit: true}
    height: {called: height, with: body|patient|standing|length, needs_unit: true}
    bmi: {called: bmi|body mass index, with: calculated}

    hba1c:
      called: (hb|hgb|ha?emoglobin) ?a1c|a1c|glyc(osyl)?ated (ha?emoglobin|hb)
      with: ifcc|dcct|ngsp|standardi[sz]ed|aligned|(whole )?blood
    lactate:
      called: lactate|lactic acid
      with: [&blood 'serum|plasma|(whole )?blood|venous|arterial|capillary|concentration', '|gas|[av]bg|repeat|initial']
    white_cells:
      called: wbc|wcc|white( blood)? (cells?|count)|leu[ck]ocytes?
      with: [*blood, '|count|total|auto(mated)?']
      needs_unit: true
      range: [1, 500]
    crp: {called: 'crp|c reactive protein', with: *blood, needs_unit: true}
    esr: {called: 'esr|(erythrocyte )?sed(imentation)? rate', with: westergren|auto(mated)?}
    bands: {called: 'bands?|band neutrophils', with: manual, needs_unit: true}
    glucose:
      called: glucose|blood sugar|cbg
      with: [*blood, '|fasting|random|finger ?stick|bedside|meter']
      needs_unit: true
    creatinine: {called: creat(inine)?, with: *blood, needs_unit: true, range: [0.1, 15]}
    egfr: {called: 'egfr|estimated (gfr|glomerular filtration rate)', with: ckd epi|mdrd|2021|creatinine}
    albumin: {called: albumin, with: *blood, needs_unit: true}
    haemoglobin: {called: 'ha?emoglobin|hgb|hb', with: [*blood, '|estimation'], needs_unit: true}
