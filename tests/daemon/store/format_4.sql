BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('4');
CREATE TABLE calibration_labels (
	calibration INTEGER NOT NULL, 
	label_id INTEGER NOT NULL, 
	CONSTRAINT pk_calibration_labels PRIMARY KEY (calibration, label_id), 
	CONSTRAINT fk_calibration_labels_calibration FOREIGN KEY(calibration) REFERENCES calibrations (id), 
	CONSTRAINT fk_calibration_labels_label_id FOREIGN KEY(label_id) REFERENCES labels (id)
)
 WITHOUT ROWID

;
INSERT INTO "calibration_labels" VALUES(1,1);
INSERT INTO "calibration_labels" VALUES(1,2);
INSERT INTO "calibration_labels" VALUES(1,3);
INSERT INTO "calibration_labels" VALUES(1,4);
INSERT INTO "calibration_labels" VALUES(1,5);
INSERT INTO "calibration_labels" VALUES(1,6);
INSERT INTO "calibration_labels" VALUES(1,7);
INSERT INTO "calibration_labels" VALUES(1,8);
INSERT INTO "calibration_labels" VALUES(1,9);
INSERT INTO "calibration_labels" VALUES(1,10);
INSERT INTO "calibration_labels" VALUES(1,11);
INSERT INTO "calibration_labels" VALUES(1,12);
INSERT INTO "calibration_labels" VALUES(1,13);
INSERT INTO "calibration_labels" VALUES(1,14);
INSERT INTO "calibration_labels" VALUES(1,15);
INSERT INTO "calibration_labels" VALUES(1,16);
INSERT INTO "calibration_labels" VALUES(1,17);
INSERT INTO "calibration_labels" VALUES(1,18);
INSERT INTO "calibration_labels" VALUES(1,19);
INSERT INTO "calibration_labels" VALUES(1,20);
INSERT INTO "calibration_labels" VALUES(2,33);
INSERT INTO "calibration_labels" VALUES(2,34);
INSERT INTO "calibration_labels" VALUES(2,35);
INSERT INTO "calibration_labels" VALUES(2,36);
INSERT INTO "calibration_labels" VALUES(2,37);
INSERT INTO "calibration_labels" VALUES(2,38);
INSERT INTO "calibration_labels" VALUES(2,39);
INSERT INTO "calibration_labels" VALUES(2,40);
INSERT INTO "calibration_labels" VALUES(2,41);
INSERT INTO "calibration_labels" VALUES(2,42);
INSERT INTO "calibration_labels" VALUES(2,43);
INSERT INTO "calibration_labels" VALUES(2,44);
INSERT INTO "calibration_labels" VALUES(2,45);
INSERT INTO "calibration_labels" VALUES(2,46);
INSERT INTO "calibration_labels" VALUES(2,47);
INSERT INTO "calibration_labels" VALUES(2,48);
INSERT INTO "calibration_labels" VALUES(2,49);
INSERT INTO "calibration_labels" VALUES(2,50);
INSERT INTO "calibration_labels" VALUES(2,51);
INSERT INTO "calibration_labels" VALUES(2,52);
CREATE TABLE calibrations (
	id INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	panel TEXT NOT NULL, 
	alpha DOUBLE NOT NULL, 
	body JSON NOT NULL, 
	CONSTRAINT pk_calibrations PRIMARY KEY (id)
);
INSERT INTO "calibrations" VALUES(1,'default','6e75e56933e08558',0.1,'{"stream": "default", "trigger": "import", "created_at": "2026-12-26T09:38:19.555699Z", "strategy": "mc3", "alpha": 0.1, "n": 20, "lambda0": {"narrow": 0.004, "middle": 0.051, "wide": 0.024512048058046885}, "t": 1.0, "thresholds": {"narrow": 0.004, "middle": 0.051, "wide": 0.024512048058046885}, "floored": ["wide"], "fingerprints": {"narrow": "68e424794ee3c95e", "middle": "64a3cd83a3f91601", "wide": "9b8e8d7c8f390cee"}, "drift": null, "drift_threshold": null}');
INSERT INTO "calibrations" VALUES(2,'support','6e75e56933e08558',0.2,'{"strategy": "mc3", "alpha": 0.2, "guarantee": "high_probability", "delta": 0.05, "deferral_cost": null, "tie_break": false, "stream": "support", "trigger": "import", "created_at": "2026-12-29T06:34:14.888147Z", "n": 20, "threshold_labels": null, "lambda0": {"narrow": 0.004880881068004013, "middle": 0.013361717703948102, "wide": 0.02451204805804689}, "weights": {}, "t": 2.868334590608076, "tie_share": 0.0, "thresholds": {"narrow": 0.014, "middle": 0.03832587708017466, "wide": 0.0703087553315434}, "floored": ["narrow", "middle", "wide"], "fingerprints": {"narrow": "68e424794ee3c95e", "middle": "64a3cd83a3f91601", "wide": "9b8e8d7c8f390cee"}, "drift": null, "drift_threshold": null, "picked": false, "since": null, "restores": null}');
CREATE TABLE decisions (
	pair INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	decided_at DOUBLE NOT NULL, 
	calibration INTEGER, 
	verdict TEXT NOT NULL, 
	panel_verdict TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	audit BOOLEAN NOT NULL, 
	margin DOUBLE, 
	scores JSON NOT NULL, state TEXT DEFAULT 'calibrated' NOT NULL, panel TEXT, 
	CONSTRAINT pk_decisions PRIMARY KEY (pair), 
	CONSTRAINT fk_decisions_calibration FOREIGN KEY(calibration) REFERENCES calibrations (id), 
	CONSTRAINT fk_decisions_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "decisions" VALUES(1,'default',1.79827789937832069398e+09,NULL,'defer','defer','uncalibrated',1,NULL,'{"narrow": 0.028, "middle": 0.037, "wide": 0.213}','uncalibrated',NULL);
INSERT INTO "decisions" VALUES(2,'default',1.79827789937832069398e+09,NULL,'defer','defer','uncalibrated',1,NULL,'{"narrow": 0.078, "middle": 0.18, "wide": 0.209}','uncalibrated',NULL);
INSERT INTO "decisions" VALUES(23,'default',1.7982778999559938908e+09,1,'A','A','confident',0,5.75,'{"narrow": 0.023, "middle": 0.0, "wide": 0.24}','calibrated',NULL);
INSERT INTO "decisions" VALUES(24,'default',1.7982778999559938908e+09,1,'defer','defer','uncertain',1,3.92156862745098103162e-02,'{"narrow": -0.003, "middle": 0.002, "wide": 0.016}','calibrated',NULL);
INSERT INTO "decisions" VALUES(25,'default',1.7982778999559938908e+09,1,'defer','defer','uncertain',1,-2.15686274509803932453e-01,'{"narrow": -0.044, "middle": -0.011, "wide": 0.159}','calibrated',NULL);
INSERT INTO "decisions" VALUES(26,'default',1.7982778999559938908e+09,1,'B','B','confident',1,-1.61145245417519618054e+01,'{"narrow": -0.083, "middle": -0.213, "wide": -0.395}','calibrated',NULL);
INSERT INTO "decisions" VALUES(27,'default',1.7982778999559938908e+09,1,'A','A','confident',1,4.5,'{"narrow": 0.018, "middle": 0.006, "wide": 0.152}','calibrated',NULL);
INSERT INTO "decisions" VALUES(28,'default',1.7982778999559938908e+09,1,'A','A','confident',1,7.05775378664073116397e+00,'{"narrow": 0.037, "middle": 0.067, "wide": 0.173}','calibrated',NULL);
INSERT INTO "decisions" VALUES(29,'default',1.7982778999559938908e+09,1,'B','B','confident',0,-11.0,'{"narrow": -0.044, "middle": -0.054, "wide": -0.351}','calibrated',NULL);
INSERT INTO "decisions" VALUES(30,'default',1.7982778999559938908e+09,1,'B','B','confident',0,-3.54927502565169739057e+00,'{"narrow": -0.063, "middle": -0.126, "wide": -0.087}','calibrated',NULL);
INSERT INTO "decisions" VALUES(31,'default',1.7982778999559938908e+09,1,'B','B','confident',1,-7.50651269793002651198e+00,'{"narrow": -0.034, "middle": -0.107, "wide": -0.184}','calibrated',NULL);
INSERT INTO "decisions" VALUES(32,'default',1.7982778999559938908e+09,1,'A','A','confident',0,12.25,'{"narrow": 0.049, "middle": 0.058, "wide": 0.32}','calibrated',NULL);
INSERT INTO "decisions" VALUES(33,'default',1.7982778999559938908e+09,1,'A','A','confident',1,3.58823529411764718943e+00,'{"narrow": 0.004, "middle": 0.183, "wide": 0.365}','calibrated',NULL);
INSERT INTO "decisions" VALUES(34,'default',1.7982778999559938908e+09,1,'defer','defer','uncertain',0,0.803921568627451,'{"narrow": -0.02, "middle": 0.041, "wide": 0.24}','calibrated',NULL);
INSERT INTO "decisions" VALUES(55,'default',1.79852605501070928568e+09,1,'B','B','confident',0,-1.19125092814976500936e+01,'{"narrow":-0.055,"middle":-0.056,"wide":-0.292}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(56,'default',1.79852605501070928568e+09,1,'A','A','confident',0,4.25,'{"narrow":0.017,"middle":0.016,"wide":0.214}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(57,'default',1.79852605501070928568e+09,1,'defer','defer','uncertain',0,0.5,'{"narrow":0.002,"middle":0.044,"wide":-0.062}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(58,'default',1.79852605501070928568e+09,1,'B','B','confident',0,-5.50749572945953058678e+00,'{"narrow":-0.037,"middle":-0.154,"wide":-0.135}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(59,'default',1.79852605501070928568e+09,1,'defer','defer','uncertain',0,3.92156862745098103162e-02,'{"narrow":-0.003,"middle":0.002,"wide":0.016}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(60,'default',1.79852605501070928568e+09,1,'A','A','confident',1,4.0,'{"narrow":0.016,"middle":0.145,"wide":0.405}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(61,'support',1.79852605504583978653e+09,2,'defer','defer','uncertain',0,0.0,'{"narrow":0.0,"middle":0.0,"wide":0.0}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(62,'support',1.79852605504583978653e+09,2,'defer','defer','uncertain',0,0.0,'{"narrow":0.0,"middle":0.0,"wide":0.0}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(63,'support',1.79852605504583978653e+09,2,'defer','defer','uncertain',0,0.0,'{"narrow":0.0,"middle":0.0,"wide":0.0}','calibrated','6e75e56933e08558');
INSERT INTO "decisions" VALUES(64,'support',1.79852605504583978653e+09,2,'defer','defer','uncertain',0,0.0,'{"narrow":0.0,"middle":0.0,"wide":0.0}','calibrated','6e75e56933e08558');
CREATE TABLE events (
	id INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	stream TEXT, 
	reason TEXT, 
	detail JSON NOT NULL, on_behalf_of TEXT, 
	CONSTRAINT pk_events PRIMARY KEY (id)
);
INSERT INTO "events" VALUES(1,1.79827789908498644833e+09,'operator','start',NULL,NULL,'{"settings": {"alpha": 0.1, "strategy": "mc3", "audit": {"rate": 0.8, "expire_after": 1209600.0}, "calibration": {"window": 20, "minimum": 100}, "drift": {"threshold": "auto", "check_every": 3600.0}, "experts": [{"name": "narrow", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": ""}, {"name": "middle", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": ""}, {"name": "wide", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": ""}], "criterion": "the more relevant, coherent and helpful next turn", "listen": "127.0.0.1:0", "store": "sqlite:///mc3d.db", "streams": {}, "limits": {"body_bytes": 33554432, "batch_pairs": 10000, "queue_pairs": null, "batch_tokens": 2048}}, "experts": {"narrow": "68e424794ee3c95e", "middle": "64a3cd83a3f91601", "wide": "9b8e8d7c8f390cee"}}',NULL);
INSERT INTO "events" VALUES(2,1.79827789954773473741e+09,'operator','import',NULL,NULL,'{"id": 1, "sampled": {"default": 20}}',NULL);
INSERT INTO "events" VALUES(3,1.79827789955569910997e+09,'operator','calibration','default','import','{"id": 1}',NULL);
INSERT INTO "events" VALUES(4,1.79852605408411335948e+09,'operator','start',NULL,NULL,'{"settings": {"alpha": 0.1, "strategy": "mc3", "guarantee": "expected", "delta": 0.05, "deferral_cost": null, "tie_break": false, "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 20, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}, "review": {"deferred": 1.0, "reviewers": 1, "dimensions": [], "lease": "600s", "expire_after": "1209600s"}, "experts": [{"name": "narrow", "score": "supplied", "model": null, "server": null, "revision": null, "prompt": null, "wording": 1, "copies": 1, "prompts": [], "swap": false, "self_judge": true, "aliases": [], "subtract_prior": false, "top_k": 20, "aggregate": "mean", "window": 16, "constrained": false, "temperature": null, "seed": 0, "max_new_tokens": null, "samples": 5, "agreement": "equivalent", "nli_model": "facebook/bart-large-mnli", "nli_revision": null, "good_label": null, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "", "shadow": false}, {"name": "middle", "score": "supplied", "model": null, "server": null, "revision": null, "prompt": null, "wording": 1, "copies": 1, "prompts": [], "swap": false, "self_judge": true, "aliases": [], "subtract_prior": false, "top_k": 20, "aggregate": "mean", "window": 16, "constrained": false, "temperature": null, "seed": 0, "max_new_tokens": null, "samples": 5, "agreement": "equivalent", "nli_model": "facebook/bart-large-mnli", "nli_revision": null, "good_label": null, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "", "shadow": false}, {"name": "wide", "score": "supplied", "model": null, "server": null, "revision": null, "prompt": null, "wording": 1, "copies": 1, "prompts": [], "swap": false, "self_judge": true, "aliases": [], "subtract_prior": false, "top_k": 20, "aggregate": "mean", "window": 16, "constrained": false, "temperature": null, "seed": 0, "max_new_tokens": null, "samples": 5, "agreement": "equivalent", "nli_model": "facebook/bart-large-mnli", "nli_revision": null, "good_label": null, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "", "shadow": false}], "criterion": "the more relevant, coherent and helpful next turn", "skip_experts": true, "listen": "127.0.0.1:0", "store": "sqlite:///mc3d.db", "tokens": [], "tls": {"certificate": null, "key": null}, "text": {"keep": "needed", "keep_for": 2592000.0, "keys": []}, "log_format": "text", "streams": {}, "limits": {"body_bytes": 33554432, "batch_pairs": 10000, "queue_pairs": null, "batch_tokens": 2048, "prefix_cache_bytes": null, "expert_timeout": 300.0}}, "changed": ["audit.boost", "audit.boost_for", "calibration.refresh_every", "calibration.stale_after", "drift.risk", "limits.expert_timeout"], "experts": {"narrow": "68e424794ee3c95e", "middle": "64a3cd83a3f91601", "wide": "9b8e8d7c8f390cee"}, "shadows": {}, "streams": ["default"]}',NULL);
INSERT INTO "events" VALUES(5,1.79852605414280080796e+09,'daemon','state','default',NULL,'{"state": "calibrated"}',NULL);
INSERT INTO "events" VALUES(6,1.79852605455259227746e+09,'operator','reload',NULL,NULL,'{"settings": {"alpha": 0.1, "strategy": "mc3", "guarantee": "expected", "delta": 0.05, "deferral_cost": null, "tie_break": false, "in_doubt": "carry_on", "audit": {"rate": 0.3, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 20, "minimum": 100, "refresh_every": "off", "stale_after": 2592000.0}, "drift": {"threshold": 99.0, "risk": true, "check_every": 3600.0}, "review": {"deferred": 1.0, "reviewers": 1, "dimensions": [], "lease": "600s", "expire_after": "1209600s"}, "experts": [{"name": "narrow", "score": "supplied", "model": null, "server": null, "revision": null, "prompt": null, "wording": 1, "copies": 1, "prompts": [], "swap": false, "self_judge": true, "aliases": [], "subtract_prior": false, "top_k": 20, "aggregate": "mean", "window": 16, "constrained": false, "temperature": null, "seed": 0, "max_new_tokens": null, "samples": 5, "agreement": "equivalent", "nli_model": "facebook/bart-large-mnli", "nli_revision": null, "good_label": null, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "", "shadow": false}, {"name": "middle", "score": "supplied", "model": null, "server": null, "revision": null, "prompt": null, "wording": 1, "copies": 1, "prompts": [], "swap": false, "self_judge": true, "aliases": [], "subtract_prior": false, "top_k": 20, "aggregate": "mean", "window": 16, "constrained": false, "temperature": null, "seed": 0, "max_new_tokens": null, "samples": 5, "agreement": "equivalent", "nli_model": "facebook/bart-large-mnli", "nli_revision": null, "good_label": null, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "", "shadow": false}, {"name": "wide", "score": "supplied", "model": null, "server": null, "revision": null, "prompt": null, "wording": 1, "copies": 1, "prompts": [], "swap": false, "self_judge": true, "aliases": [], "subtract_prior": false, "top_k": 20, "aggregate": "mean", "window": 16, "constrained": false, "temperature": null, "seed": 0, "max_new_tokens": null, "samples": 5, "agreement": "equivalent", "nli_model": "facebook/bart-large-mnli", "nli_revision": null, "good_label": null, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "", "shadow": false}], "criterion": "the more relevant, coherent and helpful next turn", "skip_experts": true, "listen": "127.0.0.1:0", "store": "sqlite:///mc3d.db", "tokens": [], "tls": {"certificate": null, "key": null}, "text": {"keep": "needed", "keep_for": 2592000.0, "keys": []}, "log_format": "text", "streams": {"support": {"alpha": 0.2, "strategy": "mc3", "guarantee": "high_probability", "delta": 0.05, "deferral_cost": null, "tie_break": false, "in_doubt": "carry_on", "audit": {"rate": 0.3, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 20, "minimum": 20, "refresh_every": "off", "stale_after": 2592000.0}, "drift": {"threshold": 99.0, "risk": true, "check_every": 3600.0}, "review": {"deferred": 1.0, "reviewers": 2, "dimensions": ["relevance"], "lease": "600s", "expire_after": "1209600s"}}}, "limits": {"body_bytes": 33554432, "batch_pairs": 10000, "queue_pairs": null, "batch_tokens": 2048, "prefix_cache_bytes": null, "expert_timeout": 300.0}}, "changed": ["audit.rate from 0.8 to 0.3", "calibration.refresh_every from auto to off", "drift.threshold from auto to 99.0", "streams.support"], "experts": {"narrow": "68e424794ee3c95e", "middle": "64a3cd83a3f91601", "wide": "9b8e8d7c8f390cee"}, "shadows": {}, "streams": ["default", "support"]}',NULL);
INSERT INTO "events" VALUES(7,1.79852605460828590395e+09,'daemon','state','support',NULL,'{"state": "uncalibrated"}',NULL);
INSERT INTO "events" VALUES(8,1.79852605480162596697e+09,'operator','import',NULL,NULL,'{"id": 2, "sampled": {"support": 20}}',NULL);
INSERT INTO "events" VALUES(9,1.79852605488814687732e+09,'operator','calibration','support',NULL,'{"id": 2, "trigger": "import"}',NULL);
INSERT INTO "events" VALUES(10,1.79852605488814687732e+09,'daemon','state','support',NULL,'{"state": "calibrated"}',NULL);
INSERT INTO "events" VALUES(11,1798526055.98412,'daemon','stop',NULL,NULL,'{}',NULL);
CREATE TABLE finals (
	id INTEGER NOT NULL, 
	pair INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	source TEXT NOT NULL, 
	verdict TEXT, 
	both_bad BOOLEAN NOT NULL, 
	CONSTRAINT pk_finals PRIMARY KEY (id), 
	CONSTRAINT fk_finals_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "finals" VALUES(1,23,1.7982778999559938908e+09,'panel','A',0);
INSERT INTO "finals" VALUES(2,26,1.7982778999559938908e+09,'panel','B',0);
INSERT INTO "finals" VALUES(3,27,1.7982778999559938908e+09,'panel','A',0);
INSERT INTO "finals" VALUES(4,28,1.7982778999559938908e+09,'panel','A',0);
INSERT INTO "finals" VALUES(5,29,1.7982778999559938908e+09,'panel','B',0);
INSERT INTO "finals" VALUES(6,30,1.7982778999559938908e+09,'panel','B',0);
INSERT INTO "finals" VALUES(7,31,1.7982778999559938908e+09,'panel','B',0);
INSERT INTO "finals" VALUES(8,32,1.7982778999559938908e+09,'panel','A',0);
INSERT INTO "finals" VALUES(9,33,1.7982778999559938908e+09,'panel','A',0);
INSERT INTO "finals" VALUES(10,23,1.79827789996857237819e+09,'person','tie',0);
INSERT INTO "finals" VALUES(11,24,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(12,25,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(13,26,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(14,27,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(15,28,1.79827789996857237819e+09,'person','A',0);
INSERT INTO "finals" VALUES(16,29,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(17,30,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(18,31,1.79827789996857237819e+09,'person','B',0);
INSERT INTO "finals" VALUES(19,32,1.79827789996857237819e+09,'person','A',0);
INSERT INTO "finals" VALUES(20,55,1.79852605501070928568e+09,'panel','B',0);
INSERT INTO "finals" VALUES(21,56,1.79852605501070928568e+09,'panel','A',0);
INSERT INTO "finals" VALUES(22,58,1.79852605501070928568e+09,'panel','B',0);
INSERT INTO "finals" VALUES(23,60,1.79852605501070928568e+09,'panel','A',0);
INSERT INTO "finals" VALUES(24,61,1.79852605549726414675e+09,'person','A',0);
CREATE TABLE import_pairs (
	import_id INTEGER NOT NULL, 
	pair INTEGER NOT NULL, 
	draw DOUBLE NOT NULL, label TEXT, 
	CONSTRAINT pk_import_pairs PRIMARY KEY (import_id, pair), 
	CONSTRAINT fk_import_pairs_import_id FOREIGN KEY(import_id) REFERENCES imports (id), 
	CONSTRAINT fk_import_pairs_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
)
 WITHOUT ROWID

;
INSERT INTO "import_pairs" VALUES(1,3,0.420571580830845,'B');
INSERT INTO "import_pairs" VALUES(1,4,2.58916750292963349089e-01,'A');
INSERT INTO "import_pairs" VALUES(1,5,5.11274721368608520144e-01,'A');
INSERT INTO "import_pairs" VALUES(1,6,4.0493413745041428875e-01,'A');
INSERT INTO "import_pairs" VALUES(1,7,7.83798589034772619221e-01,'B');
INSERT INTO "import_pairs" VALUES(1,8,3.03312726078927452633e-01,'B');
INSERT INTO "import_pairs" VALUES(1,9,4.76596954152355811729e-01,'A');
INSERT INTO "import_pairs" VALUES(1,10,5.83382039455031198293e-01,'A');
INSERT INTO "import_pairs" VALUES(1,11,9.08112885195335173271e-01,'B');
INSERT INTO "import_pairs" VALUES(1,12,5.04686855817390256362e-01,'B');
INSERT INTO "import_pairs" VALUES(1,13,2.81837844399703829623e-01,'A');
INSERT INTO "import_pairs" VALUES(1,14,7.55804204157223935567e-01,'B');
INSERT INTO "import_pairs" VALUES(1,15,6.18368996675331628054e-01,'B');
INSERT INTO "import_pairs" VALUES(1,16,2.50506341362440543285e-01,'A');
INSERT INTO "import_pairs" VALUES(1,17,9.09746255968240102873e-01,'B');
INSERT INTO "import_pairs" VALUES(1,18,9.82785476037653094039e-01,'B');
INSERT INTO "import_pairs" VALUES(1,19,8.10217235996589568713e-01,'A');
INSERT INTO "import_pairs" VALUES(1,20,9.02165950439582697839e-01,'A');
INSERT INTO "import_pairs" VALUES(1,21,3.10147569319332627735e-01,'B');
INSERT INTO "import_pairs" VALUES(1,22,7.29831748260128643224e-01,'B');
INSERT INTO "import_pairs" VALUES(2,35,8.44421851525048117181e-01,'B');
INSERT INTO "import_pairs" VALUES(2,36,7.57954402940302474078e-01,'A');
INSERT INTO "import_pairs" VALUES(2,37,0.420571580830845,'A');
INSERT INTO "import_pairs" VALUES(2,38,2.58916750292963349089e-01,'A');
INSERT INTO "import_pairs" VALUES(2,39,5.11274721368608520144e-01,'B');
INSERT INTO "import_pairs" VALUES(2,40,4.0493413745041428875e-01,'B');
INSERT INTO "import_pairs" VALUES(2,41,7.83798589034772619221e-01,'A');
INSERT INTO "import_pairs" VALUES(2,42,3.03312726078927452633e-01,'A');
INSERT INTO "import_pairs" VALUES(2,43,4.76596954152355811729e-01,'B');
INSERT INTO "import_pairs" VALUES(2,44,5.83382039455031198293e-01,'B');
INSERT INTO "import_pairs" VALUES(2,45,9.08112885195335173271e-01,'A');
INSERT INTO "import_pairs" VALUES(2,46,5.04686855817390256362e-01,'B');
INSERT INTO "import_pairs" VALUES(2,47,2.81837844399703829623e-01,'B');
INSERT INTO "import_pairs" VALUES(2,48,7.55804204157223935567e-01,'A');
INSERT INTO "import_pairs" VALUES(2,49,6.18368996675331628054e-01,'B');
INSERT INTO "import_pairs" VALUES(2,50,2.50506341362440543285e-01,'B');
INSERT INTO "import_pairs" VALUES(2,51,9.09746255968240102873e-01,'A');
INSERT INTO "import_pairs" VALUES(2,52,9.82785476037653094039e-01,'A');
INSERT INTO "import_pairs" VALUES(2,53,8.10217235996589568713e-01,'B');
INSERT INTO "import_pairs" VALUES(2,54,9.02165950439582697839e-01,'B');
CREATE TABLE imports (
	id INTEGER NOT NULL, 
	random BOOLEAN NOT NULL, 
	started_at DOUBLE NOT NULL, 
	finished_at DOUBLE, withdrawn_at DOUBLE, 
	CONSTRAINT pk_imports PRIMARY KEY (id)
);
INSERT INTO "imports" VALUES(1,1,1.79827789945980668065e+09,1.79827789952504682544e+09,NULL);
INSERT INTO "imports" VALUES(2,1,1.79852605469132900239e+09,1.79852605480162596697e+09,NULL);
CREATE TABLE keys (
	name TEXT NOT NULL, 
	value BLOB NOT NULL, "key" TEXT, 
	CONSTRAINT pk_keys PRIMARY KEY (name)
);
INSERT INTO "keys" VALUES('content',X'3EAB269CB9070A2974FF9A5EADED946CFBC0795A7F1B6CE47412091C17EDF725',NULL);
CREATE TABLE labels (
	id INTEGER NOT NULL, 
	pair INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	reviewer TEXT, 
	created_at DOUBLE NOT NULL, imported BOOLEAN DEFAULT 0 NOT NULL, token TEXT, ruling BOOLEAN DEFAULT 0 NOT NULL, both_bad BOOLEAN DEFAULT 0 NOT NULL, dimensions JSON, undoes INTEGER, 
	CONSTRAINT pk_labels PRIMARY KEY (id), 
	CONSTRAINT fk_labels_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "labels" VALUES(1,3,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(2,4,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(3,5,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(4,6,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(5,7,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(6,8,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(7,9,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(8,10,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(9,11,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(10,12,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(11,13,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(12,14,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(13,15,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(14,16,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(15,17,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(16,18,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(17,19,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(18,20,'A',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(19,21,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(20,22,'B',NULL,1.79827789950334596636e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(21,23,'A','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(22,24,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(23,25,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(24,26,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(25,27,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(26,28,'A','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(27,29,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(28,30,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(29,31,'B','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(30,32,'A','first',1.79827789996857237819e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(31,23,'tie','second',1.7982778999917535782e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(32,23,'tie','third',1.79827790001548647883e+09,0,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(33,35,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(34,36,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(35,37,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(36,38,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(37,39,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(38,40,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(39,41,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(40,42,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(41,43,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(42,44,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(43,45,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(44,46,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(45,47,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(46,48,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(47,49,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(48,50,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(49,51,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(50,52,'A',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(51,53,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(52,54,'B',NULL,1.7985260547186715603e+09,1,NULL,0,0,NULL,NULL);
INSERT INTO "labels" VALUES(53,61,'A','ann',1.79852605525858092305e+09,0,NULL,0,0,'{"relevance":"B"}',NULL);
INSERT INTO "labels" VALUES(54,62,'A','ann',1.79852605531448578833e+09,0,NULL,0,0,'{"relevance":"A"}',NULL);
INSERT INTO "labels" VALUES(55,63,'B','ann',1.79852605534139013288e+09,0,NULL,0,1,'{"relevance":"A"}',NULL);
INSERT INTO "labels" VALUES(56,63,'B','ann',1.79852605537326788905e+09,0,NULL,0,0,NULL,55);
INSERT INTO "labels" VALUES(57,61,'A','bob',1.79852605549726414675e+09,0,NULL,0,0,'{"relevance":"B"}',NULL);
INSERT INTO "labels" VALUES(58,62,'B','bob',1.79852605552444982529e+09,0,NULL,0,0,'{"relevance":"A"}',NULL);
CREATE TABLE models (
	id INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	name TEXT NOT NULL, 
	first_seen_at DOUBLE NOT NULL, 
	unexpected BOOLEAN NOT NULL, 
	CONSTRAINT pk_models PRIMARY KEY (id)
);
INSERT INTO "models" VALUES(1,'default','old-bot',1798277899.94529,0);
CREATE TABLE outcomes (
	pair INTEGER NOT NULL, 
	label_id INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	disputed BOOLEAN NOT NULL, 
	labelled_at DOUBLE NOT NULL, first_label_id INTEGER, 
	CONSTRAINT pk_outcomes PRIMARY KEY (pair), 
	CONSTRAINT fk_outcomes_label_id FOREIGN KEY(label_id) REFERENCES labels (id), 
	CONSTRAINT fk_outcomes_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "outcomes" VALUES(3,1,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(4,2,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(5,3,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(6,4,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(7,5,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(8,6,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(9,7,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(10,8,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(11,9,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(12,10,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(13,11,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(14,12,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(15,13,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(16,14,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(17,15,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(18,16,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(19,17,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(20,18,'A',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(21,19,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(22,20,'B',0,1.79827789950334596636e+09,NULL);
INSERT INTO "outcomes" VALUES(23,31,'tie',0,1.79827789996857237819e+09,21);
INSERT INTO "outcomes" VALUES(24,22,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(25,23,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(26,24,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(27,25,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(28,26,'A',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(29,27,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(30,28,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(31,29,'B',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(32,30,'A',0,1.79827789996857237819e+09,NULL);
INSERT INTO "outcomes" VALUES(35,33,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(36,34,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(37,35,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(38,36,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(39,37,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(40,38,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(41,39,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(42,40,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(43,41,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(44,42,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(45,43,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(46,44,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(47,45,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(48,46,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(49,47,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(50,48,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(51,49,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(52,50,'A',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(53,51,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(54,52,'B',0,1.7985260547186715603e+09,NULL);
INSERT INTO "outcomes" VALUES(61,53,'A',0,1.79852605525858092305e+09,53);
INSERT INTO "outcomes" VALUES(62,54,'A',1,1.79852605531448578833e+09,54);
CREATE TABLE pairs (
	seq INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	stream TEXT NOT NULL, 
	arrived_at DOUBLE NOT NULL, 
	group_id TEXT NOT NULL, 
	source TEXT NOT NULL, 
	content_hash TEXT NOT NULL, 
	draw DOUBLE NOT NULL, 
	audit_probability DOUBLE NOT NULL, 
	model_a TEXT, 
	model_b TEXT, erased_at DOUBLE, 
	CONSTRAINT pk_pairs PRIMARY KEY (seq), 
	CONSTRAINT uq_pairs_id UNIQUE (id)
);
INSERT INTO "pairs" VALUES(1,'pair-0','default',1.79827789935432267188e+09,'pair-0','live','d0b073c32450e38273a23c5ad515380b',8.44421851525048117181e-01,1.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(2,'pair-1','default',1.79827789935432267188e+09,'pair-1','live','714b47ba5c4848d1b420f2da8093f8f1',7.57954402940302474078e-01,1.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(3,'pair-2','default',1.79827789947564458845e+09,'pair-2','import','15e9a251e482940feffa7927d6bad4fe',0.420571580830845,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(4,'pair-3','default',1.79827789947564458845e+09,'pair-3','import','131a1d6e2dd302073210a7ee2589a4a1',2.58916750292963349089e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(5,'pair-4','default',1.79827789947564458845e+09,'pair-4','import','bd8b291d6e38ee016ac53019e0e4a7a2',5.11274721368608520144e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(6,'pair-5','default',1.79827789947564458845e+09,'pair-5','import','8c3a90b1ca5825c726a640ec8073a5dd',4.0493413745041428875e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(7,'pair-6','default',1.79827789947564458845e+09,'pair-6','import','595395252bd7777a9d735dbe7411613b',7.83798589034772619221e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(8,'pair-7','default',1.79827789947564458845e+09,'pair-7','import','a8dd76b2a00e70d16c82c3dd77b48d0e',3.03312726078927452633e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(9,'pair-8','default',1.79827789947564458845e+09,'pair-8','import','3fb5114553eb9fa87a5e3b0a1a2b6618',4.76596954152355811729e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(10,'pair-9','default',1.79827789947564458845e+09,'pair-9','import','9c5c4606d4051ef7af6ebf0705ef507b',5.83382039455031198293e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(11,'pair-10','default',1.79827789947564458845e+09,'pair-10','import','e962231194d422a331ebc96b652bee90',9.08112885195335173271e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(12,'pair-11','default',1.79827789947564458845e+09,'pair-11','import','c4ed47018774a8e9334a506827453b82',5.04686855817390256362e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(13,'pair-12','default',1.79827789947564458845e+09,'pair-12','import','0986af3b510b0084cb09fa1430074114',2.81837844399703829623e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(14,'pair-13','default',1.79827789947564458845e+09,'pair-13','import','42c4167c5ea06cb1f6465e9e6ebe4288',7.55804204157223935567e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(15,'pair-14','default',1.79827789947564458845e+09,'pair-14','import','855c9f23623fec44356dc99649245224',6.18368996675331628054e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(16,'pair-15','default',1.79827789947564458845e+09,'pair-15','import','43c8f825f6edabc685bce2e01c0b2f2e',2.50506341362440543285e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(17,'pair-16','default',1.79827789947564458845e+09,'pair-16','import','f3ab25b10e2f9caa5b8779d2fc7a1957',9.09746255968240102873e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(18,'pair-17','default',1.79827789947564458845e+09,'pair-17','import','d5023f19331914864e41fc43f649f4e4',9.82785476037653094039e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(19,'pair-18','default',1.79827789947564458845e+09,'pair-18','import','0e2e1a0b4e87cd5a0e5e821f505a191c',8.10217235996589568713e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(20,'pair-19','default',1.79827789947564458845e+09,'pair-19','import','e017c8d4e18a5faa3c2ccbae2ea41bfc',9.02165950439582697839e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(21,'pair-20','default',1.79827789947564458845e+09,'pair-20','import','37cff8de9d9d163951e63bbdccdf2460',3.10147569319332627735e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(22,'pair-21','default',1.79827789947564458845e+09,'pair-21','import','ee6a0ef82177c82bc43de7d9ab56b3c5',7.29831748260128643224e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(23,'pair-22','default',1798277899.94529,'pair-22','live','e4815a9343382c7de8de00159254b64a',8.98838287967993476712e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(24,'pair-23','default',1798277899.94529,'pair-23','live','24a1e6e29480beb2df53aa9414fd6fda',6.8398393191544126779e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(25,'pair-24','default',1798277899.94529,'pair-24','live','d26e1cbf72d7d7c7360273abf94e9aa9',4.72142715452713357393e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(26,'pair-25','default',1798277899.94529,'pair-25','live','9572cf03212b8c55e8b97760fcb872c8',1.00701208068365799519e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(27,'pair-26','default',1798277899.94529,'pair-26','live','31a1e9c02931b515bc66decc7251bcde',4.34171835453783683256e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(28,'pair-27','default',1798277899.94529,'pair-27','live','397e073fff70a153956809b92fe58b62',6.10886973443801606364e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(29,'pair-28','default',1798277899.94529,'pair-28','live','3450662ea5c70c85b8da8ca2d1989221',9.13011053237898217993e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(30,'pair-29','default',1798277899.94529,'pair-29','live','92a7d9997c6f84e39b6a722fc1ae3699',9.66606367770758811985e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(31,'pair-30','default',1798277899.94529,'pair-30','live','c9c438981ecf79f34b9cc0489ed107d0',4.77009776552717035258e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(32,'pair-31','default',1798277899.94529,'pair-31','live','6bbc8351c12635690d5077c637a6e80e',8.65309927771640063909e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(33,'pair-32','default',1798277899.94529,'pair-32','live','deb62bde0e273353a6d0d30cc55aadf1',2.60492310391959414062e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(34,'pair-33','default',1798277899.94529,'pair-33','live','bccd7e10d90b01812b5a985301cd2eef',8.0502782701302233459e-01,0.8,'old-bot',NULL,NULL);
INSERT INTO "pairs" VALUES(35,'later-0','support',1.7985260547092616558e+09,'5076beb56036fd8e2fc4484cfe3ac1d3','import','40ee8bcafe9b858e476a192142b5c815',8.44421851525048117181e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(36,'later-1','support',1.7985260547092616558e+09,'c6a8a2963333d4ff33130c02495fe151','import','f4bf077ef88c0b46872d68b717f920fd',7.57954402940302474078e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(37,'later-2','support',1.7985260547092616558e+09,'de49b317e1cf12b3b1af12e50e112294','import','e924f109647b4c954ebbdf64c56070f8',0.420571580830845,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(38,'later-3','support',1.7985260547092616558e+09,'8f65bb3964216b075d185de792aa6b97','import','cd7202095ad48f03c15743125c79248e',2.58916750292963349089e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(39,'later-4','support',1.7985260547092616558e+09,'7d72d2ec3c65fe6036c920cf2508c1d3','import','42ee91f79f0e4112872902d2c6672c60',5.11274721368608520144e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(40,'later-5','support',1.7985260547092616558e+09,'d5279c144ead62efca0e0feeee7fc872','import','d9a14b98dc05b1a142d070b411114712',4.0493413745041428875e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(41,'later-6','support',1.7985260547092616558e+09,'b408c48391dc34ab660379ca78736f7f','import','dc9a0c608c390ed99c606ab8aa24dcfe',7.83798589034772619221e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(42,'later-7','support',1.7985260547092616558e+09,'17eae362f17d5ac7ac12ade9e9ef4586','import','e41269ed46d19c2eb869096f4120ee0c',3.03312726078927452633e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(43,'later-8','support',1.7985260547092616558e+09,'689689c96752ddc5e9222115beb3381c','import','3f4607ec9b2e9505b789cfa0437bdb0c',4.76596954152355811729e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(44,'later-9','support',1.7985260547092616558e+09,'8557c116902e2fc629f28b5ae9dc3b3c','import','a94d24b4e91b9fcdc5cc4cbae67835d4',5.83382039455031198293e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(45,'later-10','support',1.7985260547092616558e+09,'3556d6c7c97f764a09ae60d7d508250a','import','6159eb19567fa7c0272fdeb000f517ae',9.08112885195335173271e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(46,'later-11','support',1.7985260547092616558e+09,'a96d17f6a0fc982728cae5d752f97ec0','import','7b53eb267fc2545e451ef62edfc85506',5.04686855817390256362e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(47,'later-12','support',1.7985260547092616558e+09,'b18a35fd2c8bece7ec008304527479ac','import','3d3ce269917ee2a9af7b171dd2e39c30',2.81837844399703829623e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(48,'later-13','support',1.7985260547092616558e+09,'45da86a2e41427fb9724f320837e8039','import','1b2c136f692dde64010ceae6bb09fa70',7.55804204157223935567e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(49,'later-14','support',1.7985260547092616558e+09,'1c07f0df374e24a2bbc1c15b86ad8ad1','import','a1ff9f175f054437bc8a78876473ca2f',6.18368996675331628054e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(50,'later-15','support',1.7985260547092616558e+09,'f1e76f00607ec0d36c0e1095535707ad','import','01a9b2c08298a97bc2656f87c1b61183',2.50506341362440543285e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(51,'later-16','support',1.7985260547092616558e+09,'8516dd579f762e6906826340be9cfb47','import','fb5ddd868f84b8b69a55661463e4ed54',9.09746255968240102873e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(52,'later-17','support',1.7985260547092616558e+09,'16101eafc0bf2c6e1b5d1cba90617c75','import','9149ee6016eeba5073c8fd82619ba5da',9.82785476037653094039e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(53,'later-18','support',1.7985260547092616558e+09,'f71ce0ed75141a8208beb34b5913162c','import','2028307ebfe68143257292369df8662c',8.10217235996589568713e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(54,'later-19','support',1.7985260547092616558e+09,'88c49e6a1bdcc455d06469a0127da87c','import','769992d0b0e266ede70b915ed271816c',9.02165950439582697839e-01,0.0,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(55,'later-20','default',1.79852605500788235667e+09,'63b5f4b4532b4fc3107589c86df336f2','live','c18d6ac4592118ceebe08388653c48a2',3.10147569319332627735e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(56,'later-21','default',1.79852605500788235667e+09,'6142bbd62e2154a596c87b0dd9f5e55e','live','188809ee80fcc76086f0272d0676f0db',7.29831748260128643224e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(57,'later-22','default',1.79852605500788235667e+09,'b3fa53d6d9ed3bced7dfb49b68423bf1','live','663d062d76742668a3edd98d8084c9fa',8.98838287967993476712e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(58,'later-23','default',1.79852605500788235667e+09,'254b4714d3114eb661c0b7906e06f51b','live','40abd2c61373bd824c0eec3f86972215',6.8398393191544126779e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(59,'later-24','default',1.79852605500788235667e+09,'604cf723b5d541e83fad5a5f3ac43868','live','ecfe8d2c76b19498910c2512544ca07a',4.72142715452713357393e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(60,'later-25','default',1.79852605500788235667e+09,'d9fd45ac0f1cc8535b5d3c6f5d9fba65','live','55e4e5896b0be4d42b91a2164f4114ac',1.00701208068365799519e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(61,'later-26','support',1.79852605503391218188e+09,'76c26f39df47ad44bba0992f36fa7655','live','1fe5dece03524de3f417536af257dda1',4.34171835453783683256e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(62,'later-27','support',1.79852605503391218188e+09,'1ca3ce0c6be9b9c248cd6060c9f13a03','live','835a21dc825a788685d38920d0b7e3fa',6.10886973443801606364e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(63,'later-28','support',1.79852605503391218188e+09,'726f9f71bc604e5a4c7b7ab0b70420fb','live','28f435af37391edaf0515ecade98fb8d',9.13011053237898217993e-01,0.3,NULL,NULL,NULL);
INSERT INTO "pairs" VALUES(64,'later-29','support',1.79852605503391218188e+09,'926623f9d625086e2814edecc1f94448','live','3943a25b585b12f7e73c92c60d6b81d6',9.66606367770758811985e-01,0.3,NULL,NULL,NULL);
CREATE TABLE readings (
	id INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	drift JSON NOT NULL, 
	CONSTRAINT pk_readings PRIMARY KEY (id)
);
INSERT INTO "readings" VALUES(1,'default',1.79852605484744453422e+09,'{"value": 0.6659005171890988, "threshold": 99.0, "ratios": {"narrow": 0.39365440472796953, "middle": 1.4340267600804606, "wide": 1.7714448212758638}, "changes": {"narrow": 0.3878310621355676, "middle": -0.6659005171890988, "wide": 0.2780694550535312}}');
INSERT INTO "readings" VALUES(2,'support',1.79852605488814687732e+09,'{"value": 0.0, "threshold": 99.0, "ratios": {"narrow": 0.41743114879551907, "middle": 1.1427439212980834, "wide": 2.0963617506020884}, "changes": {"narrow": 0.0, "middle": 0.0, "wide": 0.0}}');
CREATE TABLE replicas (
	id TEXT NOT NULL, 
	host TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	panel TEXT NOT NULL, 
	panel_since DOUBLE NOT NULL, 
	leads BOOLEAN NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	stopped BOOLEAN NOT NULL, 
	CONSTRAINT pk_replicas PRIMARY KEY (id)
);
CREATE TABLE rescorings (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	pair INTEGER NOT NULL, 
	scorer TEXT NOT NULL, 
	lost BOOLEAN NOT NULL, 
	CONSTRAINT fk_rescorings_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
CREATE TABLE "sample" (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	pair INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	arrived_at DOUBLE NOT NULL, 
	base_rate DOUBLE, 
	CONSTRAINT fk_sample_pair FOREIGN KEY(pair) REFERENCES pairs (seq), 
	CONSTRAINT uq_sample_pair UNIQUE (pair)
);
INSERT INTO "sample" VALUES(1,1,'default','cold_start',1.79827789935432267188e+09,NULL);
INSERT INTO "sample" VALUES(2,2,'default','cold_start',1.79827789935432267188e+09,NULL);
INSERT INTO "sample" VALUES(3,16,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(4,4,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(5,13,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(6,8,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(7,21,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(8,6,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(9,3,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(10,9,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(11,12,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(12,5,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(13,10,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(14,15,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(15,22,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(16,14,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(17,7,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(18,19,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(19,20,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(20,11,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(21,17,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(22,18,'default','import',1.79827789952504682544e+09,NULL);
INSERT INTO "sample" VALUES(23,24,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(24,25,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(25,26,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(26,27,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(27,28,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(28,31,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(29,33,'default','audit',1798277899.94529,0.8);
INSERT INTO "sample" VALUES(30,50,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(31,38,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(32,47,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(33,42,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(34,40,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(35,37,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(36,43,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(37,46,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(38,39,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(39,44,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(40,49,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(41,48,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(42,36,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(43,41,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(44,53,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(45,35,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(46,54,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(47,45,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(48,51,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(49,52,'support','import',1.79852605480162596697e+09,NULL);
INSERT INTO "sample" VALUES(50,60,'default','audit',1.79852605500788235667e+09,0.3);
CREATE TABLE scores (
	pair INTEGER NOT NULL, 
	expert TEXT NOT NULL, 
	value DOUBLE, 
	logit DOUBLE, 
	failure TEXT, 
	sampled BOOLEAN NOT NULL, 
	CONSTRAINT pk_scores PRIMARY KEY (pair, expert), 
	CONSTRAINT fk_scores_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
)
 WITHOUT ROWID

;
INSERT INTO "scores" VALUES(1,'64a3cd83a3f91601',0.037,0.037,NULL,1);
INSERT INTO "scores" VALUES(1,'68e424794ee3c95e',0.028,0.028,NULL,1);
INSERT INTO "scores" VALUES(1,'9b8e8d7c8f390cee',0.213,0.213,NULL,1);
INSERT INTO "scores" VALUES(2,'64a3cd83a3f91601',0.18,0.18,NULL,1);
INSERT INTO "scores" VALUES(2,'68e424794ee3c95e',0.078,0.078,NULL,1);
INSERT INTO "scores" VALUES(2,'9b8e8d7c8f390cee',0.209,0.209,NULL,1);
INSERT INTO "scores" VALUES(3,'64a3cd83a3f91601',-0.141,-0.141,NULL,1);
INSERT INTO "scores" VALUES(3,'68e424794ee3c95e',0.018,0.018,NULL,1);
INSERT INTO "scores" VALUES(3,'9b8e8d7c8f390cee',-0.232,-0.232,NULL,1);
INSERT INTO "scores" VALUES(4,'64a3cd83a3f91601',0.157,0.157,NULL,1);
INSERT INTO "scores" VALUES(4,'68e424794ee3c95e',0.091,0.091,NULL,1);
INSERT INTO "scores" VALUES(4,'9b8e8d7c8f390cee',0.337,0.337,NULL,1);
INSERT INTO "scores" VALUES(5,'64a3cd83a3f91601',-0.077,-0.077,NULL,1);
INSERT INTO "scores" VALUES(5,'68e424794ee3c95e',-0.004,-0.004,NULL,1);
INSERT INTO "scores" VALUES(5,'9b8e8d7c8f390cee',0.077,0.077,NULL,1);
INSERT INTO "scores" VALUES(6,'64a3cd83a3f91601',-0.007,-0.007,NULL,1);
INSERT INTO "scores" VALUES(6,'68e424794ee3c95e',0.028,0.028,NULL,1);
INSERT INTO "scores" VALUES(6,'9b8e8d7c8f390cee',0.065,0.065,NULL,1);
INSERT INTO "scores" VALUES(7,'64a3cd83a3f91601',-0.168,-0.168,NULL,1);
INSERT INTO "scores" VALUES(7,'68e424794ee3c95e',-0.046,-0.046,NULL,1);
INSERT INTO "scores" VALUES(7,'9b8e8d7c8f390cee',-0.276,-0.276,NULL,1);
INSERT INTO "scores" VALUES(8,'64a3cd83a3f91601',-0.03,-0.03,NULL,1);
INSERT INTO "scores" VALUES(8,'68e424794ee3c95e',-0.01,-0.01,NULL,1);
INSERT INTO "scores" VALUES(8,'9b8e8d7c8f390cee',-0.151,-0.151,NULL,1);
INSERT INTO "scores" VALUES(9,'64a3cd83a3f91601',0.133,0.133,NULL,1);
INSERT INTO "scores" VALUES(9,'68e424794ee3c95e',0.044,0.044,NULL,1);
INSERT INTO "scores" VALUES(9,'9b8e8d7c8f390cee',0.236,0.236,NULL,1);
INSERT INTO "scores" VALUES(10,'64a3cd83a3f91601',0.099,0.099,NULL,1);
INSERT INTO "scores" VALUES(10,'68e424794ee3c95e',0.003,0.003,NULL,1);
INSERT INTO "scores" VALUES(10,'9b8e8d7c8f390cee',0.066,0.066,NULL,1);
INSERT INTO "scores" VALUES(11,'64a3cd83a3f91601',-0.196,-0.196,NULL,1);
INSERT INTO "scores" VALUES(11,'68e424794ee3c95e',-0.034,-0.034,NULL,1);
INSERT INTO "scores" VALUES(11,'9b8e8d7c8f390cee',-0.206,-0.206,NULL,1);
INSERT INTO "scores" VALUES(12,'64a3cd83a3f91601',-0.169,-0.169,NULL,1);
INSERT INTO "scores" VALUES(12,'68e424794ee3c95e',-0.038,-0.038,NULL,1);
INSERT INTO "scores" VALUES(12,'9b8e8d7c8f390cee',-0.267,-0.267,NULL,1);
INSERT INTO "scores" VALUES(13,'64a3cd83a3f91601',0.096,0.096,NULL,1);
INSERT INTO "scores" VALUES(13,'68e424794ee3c95e',0.031,0.031,NULL,1);
INSERT INTO "scores" VALUES(13,'9b8e8d7c8f390cee',0.054,0.054,NULL,1);
INSERT INTO "scores" VALUES(14,'64a3cd83a3f91601',-0.089,-0.089,NULL,1);
INSERT INTO "scores" VALUES(14,'68e424794ee3c95e',-0.063,-0.063,NULL,1);
INSERT INTO "scores" VALUES(14,'9b8e8d7c8f390cee',-0.286,-0.286,NULL,1);
INSERT INTO "scores" VALUES(15,'64a3cd83a3f91601',0.069,0.069,NULL,1);
INSERT INTO "scores" VALUES(15,'68e424794ee3c95e',0.014,0.014,NULL,1);
INSERT INTO "scores" VALUES(15,'9b8e8d7c8f390cee',-0.18,-0.18,NULL,1);
INSERT INTO "scores" VALUES(16,'64a3cd83a3f91601',0.218,0.218,NULL,1);
INSERT INTO "scores" VALUES(16,'68e424794ee3c95e',0.066,0.066,NULL,1);
INSERT INTO "scores" VALUES(16,'9b8e8d7c8f390cee',0.306,0.306,NULL,1);
INSERT INTO "scores" VALUES(17,'64a3cd83a3f91601',-0.232,-0.232,NULL,1);
INSERT INTO "scores" VALUES(17,'68e424794ee3c95e',-0.127,-0.127,NULL,1);
INSERT INTO "scores" VALUES(17,'9b8e8d7c8f390cee',-0.444,-0.444,NULL,1);
INSERT INTO "scores" VALUES(18,'64a3cd83a3f91601',-0.232,-0.232,NULL,1);
INSERT INTO "scores" VALUES(18,'68e424794ee3c95e',-0.066,-0.066,NULL,1);
INSERT INTO "scores" VALUES(18,'9b8e8d7c8f390cee',-0.461,-0.461,NULL,1);
INSERT INTO "scores" VALUES(19,'64a3cd83a3f91601',0.039,0.039,NULL,1);
INSERT INTO "scores" VALUES(19,'68e424794ee3c95e',0.022,0.022,NULL,1);
INSERT INTO "scores" VALUES(19,'9b8e8d7c8f390cee',0.255,0.255,NULL,1);
INSERT INTO "scores" VALUES(20,'64a3cd83a3f91601',-0.051,-0.051,NULL,1);
INSERT INTO "scores" VALUES(20,'68e424794ee3c95e',0.022,0.022,NULL,1);
INSERT INTO "scores" VALUES(20,'9b8e8d7c8f390cee',-0.063,-0.063,NULL,1);
INSERT INTO "scores" VALUES(21,'64a3cd83a3f91601',-0.022,-0.022,NULL,1);
INSERT INTO "scores" VALUES(21,'68e424794ee3c95e',-0.004,-0.004,NULL,1);
INSERT INTO "scores" VALUES(21,'9b8e8d7c8f390cee',-0.234,-0.234,NULL,1);
INSERT INTO "scores" VALUES(22,'64a3cd83a3f91601',-0.036,-0.036,NULL,1);
INSERT INTO "scores" VALUES(22,'68e424794ee3c95e',-0.023,-0.023,NULL,1);
INSERT INTO "scores" VALUES(22,'9b8e8d7c8f390cee',-0.085,-0.085,NULL,1);
INSERT INTO "scores" VALUES(23,'64a3cd83a3f91601',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(23,'68e424794ee3c95e',0.023,0.023,NULL,0);
INSERT INTO "scores" VALUES(23,'9b8e8d7c8f390cee',0.24,0.24,NULL,0);
INSERT INTO "scores" VALUES(24,'64a3cd83a3f91601',0.002,0.002,NULL,1);
INSERT INTO "scores" VALUES(24,'68e424794ee3c95e',-0.003,-0.003,NULL,1);
INSERT INTO "scores" VALUES(24,'9b8e8d7c8f390cee',0.016,0.016,NULL,1);
INSERT INTO "scores" VALUES(25,'64a3cd83a3f91601',-0.011,-0.011,NULL,1);
INSERT INTO "scores" VALUES(25,'68e424794ee3c95e',-0.044,-0.044,NULL,1);
INSERT INTO "scores" VALUES(25,'9b8e8d7c8f390cee',0.159,0.159,NULL,1);
INSERT INTO "scores" VALUES(26,'64a3cd83a3f91601',-0.213,-0.213,NULL,1);
INSERT INTO "scores" VALUES(26,'68e424794ee3c95e',-0.083,-0.083,NULL,1);
INSERT INTO "scores" VALUES(26,'9b8e8d7c8f390cee',-0.395,-0.395,NULL,1);
INSERT INTO "scores" VALUES(27,'64a3cd83a3f91601',0.006,0.006,NULL,1);
INSERT INTO "scores" VALUES(27,'68e424794ee3c95e',0.018,0.018,NULL,1);
INSERT INTO "scores" VALUES(27,'9b8e8d7c8f390cee',0.152,0.152,NULL,1);
INSERT INTO "scores" VALUES(28,'64a3cd83a3f91601',0.067,0.067,NULL,1);
INSERT INTO "scores" VALUES(28,'68e424794ee3c95e',0.037,0.037,NULL,1);
INSERT INTO "scores" VALUES(28,'9b8e8d7c8f390cee',0.173,0.173,NULL,1);
INSERT INTO "scores" VALUES(29,'64a3cd83a3f91601',-0.054,-0.054,NULL,0);
INSERT INTO "scores" VALUES(29,'68e424794ee3c95e',-0.044,-0.044,NULL,0);
INSERT INTO "scores" VALUES(29,'9b8e8d7c8f390cee',-0.351,-0.351,NULL,0);
INSERT INTO "scores" VALUES(30,'64a3cd83a3f91601',-0.126,-0.126,NULL,0);
INSERT INTO "scores" VALUES(30,'68e424794ee3c95e',-0.063,-0.063,NULL,0);
INSERT INTO "scores" VALUES(30,'9b8e8d7c8f390cee',-0.087,-0.087,NULL,0);
INSERT INTO "scores" VALUES(31,'64a3cd83a3f91601',-0.107,-0.107,NULL,1);
INSERT INTO "scores" VALUES(31,'68e424794ee3c95e',-0.034,-0.034,NULL,1);
INSERT INTO "scores" VALUES(31,'9b8e8d7c8f390cee',-0.184,-0.184,NULL,1);
INSERT INTO "scores" VALUES(32,'64a3cd83a3f91601',0.058,0.058,NULL,0);
INSERT INTO "scores" VALUES(32,'68e424794ee3c95e',0.049,0.049,NULL,0);
INSERT INTO "scores" VALUES(32,'9b8e8d7c8f390cee',0.32,0.32,NULL,0);
INSERT INTO "scores" VALUES(33,'64a3cd83a3f91601',0.183,0.183,NULL,1);
INSERT INTO "scores" VALUES(33,'68e424794ee3c95e',0.004,0.004,NULL,1);
INSERT INTO "scores" VALUES(33,'9b8e8d7c8f390cee',0.365,0.365,NULL,1);
INSERT INTO "scores" VALUES(34,'64a3cd83a3f91601',0.041,0.041,NULL,0);
INSERT INTO "scores" VALUES(34,'68e424794ee3c95e',-0.02,-0.02,NULL,0);
INSERT INTO "scores" VALUES(34,'9b8e8d7c8f390cee',0.24,0.24,NULL,0);
INSERT INTO "scores" VALUES(35,'64a3cd83a3f91601',-0.141,-0.141,NULL,1);
INSERT INTO "scores" VALUES(35,'68e424794ee3c95e',0.018,0.018,NULL,1);
INSERT INTO "scores" VALUES(35,'9b8e8d7c8f390cee',-0.232,-0.232,NULL,1);
INSERT INTO "scores" VALUES(36,'64a3cd83a3f91601',0.157,0.157,NULL,1);
INSERT INTO "scores" VALUES(36,'68e424794ee3c95e',0.091,0.091,NULL,1);
INSERT INTO "scores" VALUES(36,'9b8e8d7c8f390cee',0.337,0.337,NULL,1);
INSERT INTO "scores" VALUES(37,'64a3cd83a3f91601',-0.077,-0.077,NULL,1);
INSERT INTO "scores" VALUES(37,'68e424794ee3c95e',-0.004,-0.004,NULL,1);
INSERT INTO "scores" VALUES(37,'9b8e8d7c8f390cee',0.077,0.077,NULL,1);
INSERT INTO "scores" VALUES(38,'64a3cd83a3f91601',-0.007,-0.007,NULL,1);
INSERT INTO "scores" VALUES(38,'68e424794ee3c95e',0.028,0.028,NULL,1);
INSERT INTO "scores" VALUES(38,'9b8e8d7c8f390cee',0.065,0.065,NULL,1);
INSERT INTO "scores" VALUES(39,'64a3cd83a3f91601',-0.168,-0.168,NULL,1);
INSERT INTO "scores" VALUES(39,'68e424794ee3c95e',-0.046,-0.046,NULL,1);
INSERT INTO "scores" VALUES(39,'9b8e8d7c8f390cee',-0.276,-0.276,NULL,1);
INSERT INTO "scores" VALUES(40,'64a3cd83a3f91601',-0.03,-0.03,NULL,1);
INSERT INTO "scores" VALUES(40,'68e424794ee3c95e',-0.01,-0.01,NULL,1);
INSERT INTO "scores" VALUES(40,'9b8e8d7c8f390cee',-0.151,-0.151,NULL,1);
INSERT INTO "scores" VALUES(41,'64a3cd83a3f91601',0.133,0.133,NULL,1);
INSERT INTO "scores" VALUES(41,'68e424794ee3c95e',0.044,0.044,NULL,1);
INSERT INTO "scores" VALUES(41,'9b8e8d7c8f390cee',0.236,0.236,NULL,1);
INSERT INTO "scores" VALUES(42,'64a3cd83a3f91601',0.099,0.099,NULL,1);
INSERT INTO "scores" VALUES(42,'68e424794ee3c95e',0.003,0.003,NULL,1);
INSERT INTO "scores" VALUES(42,'9b8e8d7c8f390cee',0.066,0.066,NULL,1);
INSERT INTO "scores" VALUES(43,'64a3cd83a3f91601',-0.196,-0.196,NULL,1);
INSERT INTO "scores" VALUES(43,'68e424794ee3c95e',-0.034,-0.034,NULL,1);
INSERT INTO "scores" VALUES(43,'9b8e8d7c8f390cee',-0.206,-0.206,NULL,1);
INSERT INTO "scores" VALUES(44,'64a3cd83a3f91601',-0.169,-0.169,NULL,1);
INSERT INTO "scores" VALUES(44,'68e424794ee3c95e',-0.038,-0.038,NULL,1);
INSERT INTO "scores" VALUES(44,'9b8e8d7c8f390cee',-0.267,-0.267,NULL,1);
INSERT INTO "scores" VALUES(45,'64a3cd83a3f91601',0.096,0.096,NULL,1);
INSERT INTO "scores" VALUES(45,'68e424794ee3c95e',0.031,0.031,NULL,1);
INSERT INTO "scores" VALUES(45,'9b8e8d7c8f390cee',0.054,0.054,NULL,1);
INSERT INTO "scores" VALUES(46,'64a3cd83a3f91601',-0.089,-0.089,NULL,1);
INSERT INTO "scores" VALUES(46,'68e424794ee3c95e',-0.063,-0.063,NULL,1);
INSERT INTO "scores" VALUES(46,'9b8e8d7c8f390cee',-0.286,-0.286,NULL,1);
INSERT INTO "scores" VALUES(47,'64a3cd83a3f91601',0.069,0.069,NULL,1);
INSERT INTO "scores" VALUES(47,'68e424794ee3c95e',0.014,0.014,NULL,1);
INSERT INTO "scores" VALUES(47,'9b8e8d7c8f390cee',-0.18,-0.18,NULL,1);
INSERT INTO "scores" VALUES(48,'64a3cd83a3f91601',0.218,0.218,NULL,1);
INSERT INTO "scores" VALUES(48,'68e424794ee3c95e',0.066,0.066,NULL,1);
INSERT INTO "scores" VALUES(48,'9b8e8d7c8f390cee',0.306,0.306,NULL,1);
INSERT INTO "scores" VALUES(49,'64a3cd83a3f91601',-0.232,-0.232,NULL,1);
INSERT INTO "scores" VALUES(49,'68e424794ee3c95e',-0.127,-0.127,NULL,1);
INSERT INTO "scores" VALUES(49,'9b8e8d7c8f390cee',-0.444,-0.444,NULL,1);
INSERT INTO "scores" VALUES(50,'64a3cd83a3f91601',-0.232,-0.232,NULL,1);
INSERT INTO "scores" VALUES(50,'68e424794ee3c95e',-0.066,-0.066,NULL,1);
INSERT INTO "scores" VALUES(50,'9b8e8d7c8f390cee',-0.461,-0.461,NULL,1);
INSERT INTO "scores" VALUES(51,'64a3cd83a3f91601',0.039,0.039,NULL,1);
INSERT INTO "scores" VALUES(51,'68e424794ee3c95e',0.022,0.022,NULL,1);
INSERT INTO "scores" VALUES(51,'9b8e8d7c8f390cee',0.255,0.255,NULL,1);
INSERT INTO "scores" VALUES(52,'64a3cd83a3f91601',-0.051,-0.051,NULL,1);
INSERT INTO "scores" VALUES(52,'68e424794ee3c95e',0.022,0.022,NULL,1);
INSERT INTO "scores" VALUES(52,'9b8e8d7c8f390cee',-0.063,-0.063,NULL,1);
INSERT INTO "scores" VALUES(53,'64a3cd83a3f91601',-0.022,-0.022,NULL,1);
INSERT INTO "scores" VALUES(53,'68e424794ee3c95e',-0.004,-0.004,NULL,1);
INSERT INTO "scores" VALUES(53,'9b8e8d7c8f390cee',-0.234,-0.234,NULL,1);
INSERT INTO "scores" VALUES(54,'64a3cd83a3f91601',-0.036,-0.036,NULL,1);
INSERT INTO "scores" VALUES(54,'68e424794ee3c95e',-0.023,-0.023,NULL,1);
INSERT INTO "scores" VALUES(54,'9b8e8d7c8f390cee',-0.085,-0.085,NULL,1);
INSERT INTO "scores" VALUES(55,'64a3cd83a3f91601',-0.056,-0.056,NULL,0);
INSERT INTO "scores" VALUES(55,'68e424794ee3c95e',-0.055,-0.055,NULL,0);
INSERT INTO "scores" VALUES(55,'9b8e8d7c8f390cee',-0.292,-0.292,NULL,0);
INSERT INTO "scores" VALUES(56,'64a3cd83a3f91601',0.016,0.016,NULL,0);
INSERT INTO "scores" VALUES(56,'68e424794ee3c95e',0.017,0.017,NULL,0);
INSERT INTO "scores" VALUES(56,'9b8e8d7c8f390cee',0.214,0.214,NULL,0);
INSERT INTO "scores" VALUES(57,'64a3cd83a3f91601',0.044,0.044,NULL,0);
INSERT INTO "scores" VALUES(57,'68e424794ee3c95e',0.002,0.002,NULL,0);
INSERT INTO "scores" VALUES(57,'9b8e8d7c8f390cee',-0.062,-0.062,NULL,0);
INSERT INTO "scores" VALUES(58,'64a3cd83a3f91601',-0.154,-0.154,NULL,0);
INSERT INTO "scores" VALUES(58,'68e424794ee3c95e',-0.037,-0.037,NULL,0);
INSERT INTO "scores" VALUES(58,'9b8e8d7c8f390cee',-0.135,-0.135,NULL,0);
INSERT INTO "scores" VALUES(59,'64a3cd83a3f91601',0.002,0.002,NULL,0);
INSERT INTO "scores" VALUES(59,'68e424794ee3c95e',-0.003,-0.003,NULL,0);
INSERT INTO "scores" VALUES(59,'9b8e8d7c8f390cee',0.016,0.016,NULL,0);
INSERT INTO "scores" VALUES(60,'64a3cd83a3f91601',0.145,0.145,NULL,1);
INSERT INTO "scores" VALUES(60,'68e424794ee3c95e',0.016,0.016,NULL,1);
INSERT INTO "scores" VALUES(60,'9b8e8d7c8f390cee',0.405,0.405,NULL,1);
INSERT INTO "scores" VALUES(61,'64a3cd83a3f91601',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(61,'68e424794ee3c95e',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(61,'9b8e8d7c8f390cee',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(62,'64a3cd83a3f91601',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(62,'68e424794ee3c95e',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(62,'9b8e8d7c8f390cee',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(63,'64a3cd83a3f91601',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(63,'68e424794ee3c95e',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(63,'9b8e8d7c8f390cee',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(64,'64a3cd83a3f91601',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(64,'68e424794ee3c95e',0.0,0.0,NULL,0);
INSERT INTO "scores" VALUES(64,'9b8e8d7c8f390cee',0.0,0.0,NULL,0);
CREATE TABLE stream_states (
	name TEXT NOT NULL, 
	state JSON NOT NULL, 
	version INTEGER NOT NULL, 
	CONSTRAINT pk_stream_states PRIMARY KEY (name)
);
INSERT INTO "stream_states" VALUES('support','{"change": null, "paused": false, "warnings": [], "boosted_at": null}',1);
CREATE TABLE streams (
	name TEXT NOT NULL, 
	panel TEXT NOT NULL, 
	calibration INTEGER NOT NULL, 
	state JSON NOT NULL, 
	CONSTRAINT pk_streams PRIMARY KEY (name, panel), 
	CONSTRAINT fk_streams_calibration FOREIGN KEY(calibration) REFERENCES calibrations (id)
);
INSERT INTO "streams" VALUES('default','6e75e56933e08558',1,'{"baseline": {"narrow": -5.322429528691545, "middle": -2.9759296462578115, "wide": -3.7085905248332343}, "noise": 1.7814090583039044, "calibrated_at": 1798277899.555699}');
INSERT INTO "streams" VALUES('support','6e75e56933e08558',2,'{"baseline": {"narrow": -5.322429528691545, "middle": -4.315361548483337, "wide": -3.7085905248332343}, "noise": 1.4571571704659534, "baseline_labels": 20, "calibrated_at": 1798526054.8881469, "watch_from": 0, "recovered_from": null, "picked": false}');
CREATE TABLE tasks (
	pair INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	stream TEXT NOT NULL, 
	readable BOOLEAN NOT NULL, 
	audit BOOLEAN NOT NULL, 
	started BOOLEAN NOT NULL, 
	since DOUBLE NOT NULL, 
	reviewers INTEGER NOT NULL, 
	lease TEXT, 
	leased_until DOUBLE, 
	CONSTRAINT pk_tasks PRIMARY KEY (pair), 
	CONSTRAINT fk_tasks_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "tasks" VALUES(1,'open','default',1,1,0,1.79827789937832069398e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(2,'open','default',1,1,0,1.79827789937832069398e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(24,'done','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(25,'done','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(26,'done','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(27,'done','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(28,'done','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(31,'done','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(33,'open','default',1,1,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(34,'open','default',1,0,0,1.7982778999559938908e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(57,'open','default',1,0,0,1.79852605501070928568e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(59,'open','default',1,0,0,1.79852605501070928568e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(60,'open','default',1,1,0,1.79852605501070928568e+09,1,NULL,NULL);
INSERT INTO "tasks" VALUES(61,'done','support',1,0,1,1.79852605504583978653e+09,2,NULL,NULL);
INSERT INTO "tasks" VALUES(62,'disputed','support',1,0,1,1.79852605552444982529e+09,2,NULL,NULL);
INSERT INTO "tasks" VALUES(63,'open','support',1,0,1,1.79852605504583978653e+09,2,'ticket-1017860389c4e63c08eb6174',1.79852665538315129286e+09);
INSERT INTO "tasks" VALUES(64,'open','support',1,0,1,1.79852605504583978653e+09,2,NULL,NULL);
CREATE TABLE texts (
	pair INTEGER NOT NULL, 
	body BLOB NOT NULL, 
	stored_at DOUBLE, "key" TEXT, notes BLOB, 
	CONSTRAINT pk_texts PRIMARY KEY (pair), 
	CONSTRAINT fk_texts_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "texts" VALUES(1,X'7B2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A302E3033372C2277696465223A302E3231337D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(2,X'7B2273636F726573223A7B226E6172726F77223A302E3037382C226D6964646C65223A302E31382C2277696465223A302E3230397D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(3,X'7B2273636F726573223A7B226E6172726F77223A302E3031382C226D6964646C65223A2D302E3134312C2277696465223A2D302E3233327D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(4,X'7B2273636F726573223A7B226E6172726F77223A302E3039312C226D6964646C65223A302E3135372C2277696465223A302E3333377D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(5,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030342C226D6964646C65223A2D302E3037372C2277696465223A302E3037377D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(6,X'7B2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A2D302E3030372C2277696465223A302E3036357D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(7,X'7B2273636F726573223A7B226E6172726F77223A2D302E3034362C226D6964646C65223A2D302E3136382C2277696465223A2D302E3237367D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(8,X'7B2273636F726573223A7B226E6172726F77223A2D302E30312C226D6964646C65223A2D302E30332C2277696465223A2D302E3135317D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(9,X'7B2273636F726573223A7B226E6172726F77223A302E3034342C226D6964646C65223A302E3133332C2277696465223A302E3233367D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(10,X'7B2273636F726573223A7B226E6172726F77223A302E3030332C226D6964646C65223A302E3039392C2277696465223A302E3036367D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(11,X'7B2273636F726573223A7B226E6172726F77223A2D302E3033342C226D6964646C65223A2D302E3139362C2277696465223A2D302E3230367D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(12,X'7B2273636F726573223A7B226E6172726F77223A2D302E3033382C226D6964646C65223A2D302E3136392C2277696465223A2D302E3236377D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(13,X'7B2273636F726573223A7B226E6172726F77223A302E3033312C226D6964646C65223A302E3039362C2277696465223A302E3035347D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(14,X'7B2273636F726573223A7B226E6172726F77223A2D302E3036332C226D6964646C65223A2D302E3038392C2277696465223A2D302E3238367D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(15,X'7B2273636F726573223A7B226E6172726F77223A302E3031342C226D6964646C65223A302E3036392C2277696465223A2D302E31387D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(16,X'7B2273636F726573223A7B226E6172726F77223A302E3036362C226D6964646C65223A302E3231382C2277696465223A302E3330367D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(17,X'7B2273636F726573223A7B226E6172726F77223A2D302E3132372C226D6964646C65223A2D302E3233322C2277696465223A2D302E3434347D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(18,X'7B2273636F726573223A7B226E6172726F77223A2D302E3036362C226D6964646C65223A2D302E3233322C2277696465223A2D302E3436317D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(19,X'7B2273636F726573223A7B226E6172726F77223A302E3032322C226D6964646C65223A302E3033392C2277696465223A302E3235357D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(20,X'7B2273636F726573223A7B226E6172726F77223A302E3032322C226D6964646C65223A2D302E3035312C2277696465223A2D302E3036337D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(21,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030342C226D6964646C65223A2D302E3032322C2277696465223A2D302E3233347D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(22,X'7B2273636F726573223A7B226E6172726F77223A2D302E3032332C226D6964646C65223A2D302E3033362C2277696465223A2D302E3038357D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(23,X'7B2273636F726573223A7B226E6172726F77223A302E3032332C226D6964646C65223A302E302C2277696465223A302E32347D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(24,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030332C226D6964646C65223A302E3030322C2277696465223A302E3031367D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(25,X'7B2273636F726573223A7B226E6172726F77223A2D302E3034342C226D6964646C65223A2D302E3031312C2277696465223A302E3135397D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(26,X'7B2273636F726573223A7B226E6172726F77223A2D302E3038332C226D6964646C65223A2D302E3231332C2277696465223A2D302E3339357D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(27,X'7B2273636F726573223A7B226E6172726F77223A302E3031382C226D6964646C65223A302E3030362C2277696465223A302E3135327D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(28,X'7B2273636F726573223A7B226E6172726F77223A302E3033372C226D6964646C65223A302E3036372C2277696465223A302E3137337D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(29,X'7B2273636F726573223A7B226E6172726F77223A2D302E3034342C226D6964646C65223A2D302E3035342C2277696465223A2D302E3335317D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(30,X'7B2273636F726573223A7B226E6172726F77223A2D302E3036332C226D6964646C65223A2D302E3132362C2277696465223A2D302E3038377D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(31,X'7B2273636F726573223A7B226E6172726F77223A2D302E3033342C226D6964646C65223A2D302E3130372C2277696465223A2D302E3138347D2C226C6162656C223A2242227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(32,X'7B2273636F726573223A7B226E6172726F77223A302E3034392C226D6964646C65223A302E3035382C2277696465223A302E33327D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(33,X'7B2273636F726573223A7B226E6172726F77223A302E3030342C226D6964646C65223A302E3138332C2277696465223A302E3336357D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(34,X'7B2273636F726573223A7B226E6172726F77223A2D302E30322C226D6964646C65223A302E3034312C2277696465223A302E32347D2C226C6162656C223A2241227D',1.79852605398239684102e+09,NULL,NULL);
INSERT INTO "texts" VALUES(35,X'7B22636F6E74657874223A225175657374696F6E20706169722D30222C22726573706F6E73655F61223A22776F72736520706169722D30222C22726573706F6E73655F62223A2262657474657220706169722D30222C2273636F726573223A7B226E6172726F77223A302E3031382C226D6964646C65223A2D302E3134312C2277696465223A2D302E3233327D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(36,X'7B22636F6E74657874223A225175657374696F6E20706169722D31222C22726573706F6E73655F61223A2262657474657220706169722D31222C22726573706F6E73655F62223A22776F72736520706169722D31222C2273636F726573223A7B226E6172726F77223A302E3039312C226D6964646C65223A302E3135372C2277696465223A302E3333377D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(37,X'7B22636F6E74657874223A225175657374696F6E20706169722D32222C22726573706F6E73655F61223A2262657474657220706169722D32222C22726573706F6E73655F62223A22776F72736520706169722D32222C2273636F726573223A7B226E6172726F77223A2D302E3030342C226D6964646C65223A2D302E3037372C2277696465223A302E3037377D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(38,X'7B22636F6E74657874223A225175657374696F6E20706169722D33222C22726573706F6E73655F61223A2262657474657220706169722D33222C22726573706F6E73655F62223A22776F72736520706169722D33222C2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A2D302E3030372C2277696465223A302E3036357D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(39,X'7B22636F6E74657874223A225175657374696F6E20706169722D34222C22726573706F6E73655F61223A22776F72736520706169722D34222C22726573706F6E73655F62223A2262657474657220706169722D34222C2273636F726573223A7B226E6172726F77223A2D302E3034362C226D6964646C65223A2D302E3136382C2277696465223A2D302E3237367D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(40,X'7B22636F6E74657874223A225175657374696F6E20706169722D35222C22726573706F6E73655F61223A22776F72736520706169722D35222C22726573706F6E73655F62223A2262657474657220706169722D35222C2273636F726573223A7B226E6172726F77223A2D302E30312C226D6964646C65223A2D302E30332C2277696465223A2D302E3135317D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(41,X'7B22636F6E74657874223A225175657374696F6E20706169722D36222C22726573706F6E73655F61223A2262657474657220706169722D36222C22726573706F6E73655F62223A22776F72736520706169722D36222C2273636F726573223A7B226E6172726F77223A302E3034342C226D6964646C65223A302E3133332C2277696465223A302E3233367D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(42,X'7B22636F6E74657874223A225175657374696F6E20706169722D37222C22726573706F6E73655F61223A2262657474657220706169722D37222C22726573706F6E73655F62223A22776F72736520706169722D37222C2273636F726573223A7B226E6172726F77223A302E3030332C226D6964646C65223A302E3039392C2277696465223A302E3036367D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(43,X'7B22636F6E74657874223A225175657374696F6E20706169722D38222C22726573706F6E73655F61223A22776F72736520706169722D38222C22726573706F6E73655F62223A2262657474657220706169722D38222C2273636F726573223A7B226E6172726F77223A2D302E3033342C226D6964646C65223A2D302E3139362C2277696465223A2D302E3230367D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(44,X'7B22636F6E74657874223A225175657374696F6E20706169722D39222C22726573706F6E73655F61223A22776F72736520706169722D39222C22726573706F6E73655F62223A2262657474657220706169722D39222C2273636F726573223A7B226E6172726F77223A2D302E3033382C226D6964646C65223A2D302E3136392C2277696465223A2D302E3236377D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(45,X'7B22636F6E74657874223A225175657374696F6E20706169722D3130222C22726573706F6E73655F61223A2262657474657220706169722D3130222C22726573706F6E73655F62223A22776F72736520706169722D3130222C2273636F726573223A7B226E6172726F77223A302E3033312C226D6964646C65223A302E3039362C2277696465223A302E3035347D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(46,X'7B22636F6E74657874223A225175657374696F6E20706169722D3131222C22726573706F6E73655F61223A22776F72736520706169722D3131222C22726573706F6E73655F62223A2262657474657220706169722D3131222C2273636F726573223A7B226E6172726F77223A2D302E3036332C226D6964646C65223A2D302E3038392C2277696465223A2D302E3238367D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(47,X'7B22636F6E74657874223A225175657374696F6E20706169722D3132222C22726573706F6E73655F61223A22776F72736520706169722D3132222C22726573706F6E73655F62223A2262657474657220706169722D3132222C2273636F726573223A7B226E6172726F77223A302E3031342C226D6964646C65223A302E3036392C2277696465223A2D302E31387D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(48,X'7B22636F6E74657874223A225175657374696F6E20706169722D3133222C22726573706F6E73655F61223A2262657474657220706169722D3133222C22726573706F6E73655F62223A22776F72736520706169722D3133222C2273636F726573223A7B226E6172726F77223A302E3036362C226D6964646C65223A302E3231382C2277696465223A302E3330367D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(49,X'7B22636F6E74657874223A225175657374696F6E20706169722D3134222C22726573706F6E73655F61223A22776F72736520706169722D3134222C22726573706F6E73655F62223A2262657474657220706169722D3134222C2273636F726573223A7B226E6172726F77223A2D302E3132372C226D6964646C65223A2D302E3233322C2277696465223A2D302E3434347D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(50,X'7B22636F6E74657874223A225175657374696F6E20706169722D3135222C22726573706F6E73655F61223A22776F72736520706169722D3135222C22726573706F6E73655F62223A2262657474657220706169722D3135222C2273636F726573223A7B226E6172726F77223A2D302E3036362C226D6964646C65223A2D302E3233322C2277696465223A2D302E3436317D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(51,X'7B22636F6E74657874223A225175657374696F6E20706169722D3136222C22726573706F6E73655F61223A2262657474657220706169722D3136222C22726573706F6E73655F62223A22776F72736520706169722D3136222C2273636F726573223A7B226E6172726F77223A302E3032322C226D6964646C65223A302E3033392C2277696465223A302E3235357D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(52,X'7B22636F6E74657874223A225175657374696F6E20706169722D3137222C22726573706F6E73655F61223A2262657474657220706169722D3137222C22726573706F6E73655F62223A22776F72736520706169722D3137222C2273636F726573223A7B226E6172726F77223A302E3032322C226D6964646C65223A2D302E3035312C2277696465223A2D302E3036337D2C226C6162656C223A2241227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(53,X'7B22636F6E74657874223A225175657374696F6E20706169722D3138222C22726573706F6E73655F61223A22776F72736520706169722D3138222C22726573706F6E73655F62223A2262657474657220706169722D3138222C2273636F726573223A7B226E6172726F77223A2D302E3030342C226D6964646C65223A2D302E3032322C2277696465223A2D302E3233347D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(54,X'7B22636F6E74657874223A225175657374696F6E20706169722D3139222C22726573706F6E73655F61223A22776F72736520706169722D3139222C22726573706F6E73655F62223A2262657474657220706169722D3139222C2273636F726573223A7B226E6172726F77223A2D302E3032332C226D6964646C65223A2D302E3033362C2277696465223A2D302E3038357D2C226C6162656C223A2242227D',1.7985260547186715603e+09,NULL,NULL);
INSERT INTO "texts" VALUES(57,X'7B22636F6E74657874223A225175657374696F6E20706169722D3232222C22726573706F6E73655F61223A22776F72736520706169722D3232222C22726573706F6E73655F62223A2262657474657220706169722D3232222C2273636F726573223A7B226E6172726F77223A302E3030322C226D6964646C65223A302E3034342C2277696465223A2D302E3036327D2C226C6162656C223A2242227D',1.79852605501070928568e+09,NULL,NULL);
INSERT INTO "texts" VALUES(59,X'7B22636F6E74657874223A225175657374696F6E20706169722D3234222C22726573706F6E73655F61223A22776F72736520706169722D3234222C22726573706F6E73655F62223A2262657474657220706169722D3234222C2273636F726573223A7B226E6172726F77223A2D302E3030332C226D6964646C65223A302E3030322C2277696465223A302E3031367D2C226C6162656C223A2242227D',1.79852605501070928568e+09,NULL,NULL);
INSERT INTO "texts" VALUES(60,X'7B22636F6E74657874223A225175657374696F6E20706169722D3235222C22726573706F6E73655F61223A2262657474657220706169722D3235222C22726573706F6E73655F62223A22776F72736520706169722D3235222C2273636F726573223A7B226E6172726F77223A302E3031362C226D6964646C65223A302E3134352C2277696465223A302E3430357D2C226C6162656C223A2241227D',1.79852605501070928568e+09,NULL,NULL);
INSERT INTO "texts" VALUES(61,X'7B22636F6E74657874223A225175657374696F6E20706169722D3236222C22726573706F6E73655F61223A2262657474657220706169722D3236222C22726573706F6E73655F62223A22776F72736520706169722D3236222C2273636F726573223A7B226E6172726F77223A302E302C226D6964646C65223A302E302C2277696465223A302E307D2C226C6162656C223A2241227D',1.79852605504583978653e+09,NULL,X'7B223533223A22546865206F74686572207265706C792069676E6F72657320746865207175657374696F6E2E227D');
INSERT INTO "texts" VALUES(62,X'7B22636F6E74657874223A225175657374696F6E20706169722D3237222C22726573706F6E73655F61223A2262657474657220706169722D3237222C22726573706F6E73655F62223A22776F72736520706169722D3237222C2273636F726573223A7B226E6172726F77223A302E302C226D6964646C65223A302E302C2277696465223A302E307D2C226C6162656C223A2241227D',1.79852605504583978653e+09,NULL,NULL);
INSERT INTO "texts" VALUES(63,X'7B22636F6E74657874223A225175657374696F6E20706169722D3238222C22726573706F6E73655F61223A2262657474657220706169722D3238222C22726573706F6E73655F62223A22776F72736520706169722D3238222C2273636F726573223A7B226E6172726F77223A302E302C226D6964646C65223A302E302C2277696465223A302E307D2C226C6162656C223A2241227D',1.79852605504583978653e+09,NULL,NULL);
INSERT INTO "texts" VALUES(64,X'7B22636F6E74657874223A225175657374696F6E20706169722D3239222C22726573706F6E73655F61223A22776F72736520706169722D3239222C22726573706F6E73655F62223A2262657474657220706169722D3239222C2273636F726573223A7B226E6172726F77223A302E302C226D6964646C65223A302E302C2277696465223A302E307D2C226C6162656C223A2242227D',1.79852605504583978653e+09,NULL,NULL);
CREATE TABLE tickets (
	id TEXT NOT NULL, 
	pair INTEGER NOT NULL, 
	reviewer TEXT, 
	swapped BOOLEAN NOT NULL, 
	ruling BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	changed_at DOUBLE NOT NULL, 
	label_id INTEGER, 
	CONSTRAINT pk_tickets PRIMARY KEY (id), 
	CONSTRAINT fk_tickets_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "tickets" VALUES('ticket-d75986f6808b986f11b90031',61,'ann',1,0,'answered',1.79852605529173612593e+09,53);
INSERT INTO "tickets" VALUES('ticket-aa49278ace9f5d022859c592',62,'ann',0,0,'answered',1.79852605532284832001e+09,54);
INSERT INTO "tickets" VALUES('ticket-141dbcbe39e4fd36f7124ea8',63,'ann',0,0,'undone',1.79852605538257217404e+09,NULL);
INSERT INTO "tickets" VALUES('ticket-3de63f53ba8d89512ee75633',64,'ann',1,0,'skipped',1.79852605542063236241e+09,NULL);
INSERT INTO "tickets" VALUES('ticket-1017860389c4e63c08eb6174',63,'ann',0,0,'out',1.79852605538315129282e+09,NULL);
INSERT INTO "tickets" VALUES('ticket-e5becc296f72fcfc7d1ad82e',61,'bob',1,0,'answered',1.79852605550293469433e+09,57);
INSERT INTO "tickets" VALUES('ticket-bd544201e350bb2b89b56ac5',62,'bob',0,0,'answered',1.79852605553316259381e+09,58);
CREATE INDEX decisions_by_stream ON decisions (stream, decided_at);
CREATE INDEX labels_by_pair ON labels (pair);
CREATE INDEX sample_by_stream ON sample (stream, position);
CREATE INDEX sample_by_arrival ON sample (stream, arrived_at);
CREATE INDEX import_pairs_by_pair ON import_pairs (pair);
CREATE UNIQUE INDEX models_by_name ON models (stream, name);
CREATE INDEX models_by_age ON models (stream, first_seen_at);
CREATE INDEX events_by_kind ON events (kind, at);
CREATE INDEX texts_by_age ON texts (stored_at);
CREATE INDEX texts_by_key ON texts ("key");
CREATE UNIQUE INDEX rescorings_by_pair ON rescorings (pair, scorer);
CREATE INDEX outcomes_by_first_label ON outcomes (first_label_id);
CREATE INDEX tasks_in_turn ON tasks (state, stream, readable, audit, started, since, pair);
CREATE INDEX tickets_by_pair ON tickets (pair);
CREATE INDEX finals_by_pair ON finals (pair);
CREATE INDEX readings_by_age ON readings (stream, at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sample',50);
COMMIT;
