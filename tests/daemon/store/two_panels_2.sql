BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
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
INSERT INTO "calibration_labels" VALUES(2,21);
INSERT INTO "calibration_labels" VALUES(2,22);
INSERT INTO "calibration_labels" VALUES(2,23);
INSERT INTO "calibration_labels" VALUES(2,24);
INSERT INTO "calibration_labels" VALUES(2,25);
INSERT INTO "calibration_labels" VALUES(2,26);
INSERT INTO "calibration_labels" VALUES(2,27);
INSERT INTO "calibration_labels" VALUES(2,28);
INSERT INTO "calibration_labels" VALUES(2,29);
INSERT INTO "calibration_labels" VALUES(2,30);
INSERT INTO "calibration_labels" VALUES(2,31);
INSERT INTO "calibration_labels" VALUES(2,32);
INSERT INTO "calibration_labels" VALUES(2,33);
INSERT INTO "calibration_labels" VALUES(2,34);
INSERT INTO "calibration_labels" VALUES(2,35);
INSERT INTO "calibration_labels" VALUES(2,36);
INSERT INTO "calibration_labels" VALUES(2,37);
INSERT INTO "calibration_labels" VALUES(2,38);
INSERT INTO "calibration_labels" VALUES(2,39);
INSERT INTO "calibration_labels" VALUES(2,40);
CREATE TABLE calibrations (
	id INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	panel TEXT NOT NULL, 
	alpha DOUBLE NOT NULL, 
	body JSON NOT NULL, 
	CONSTRAINT pk_calibrations PRIMARY KEY (id)
);
INSERT INTO "calibrations" VALUES(1,'strict','3ff879858e6b7cb2',0.1,'{"stream": "strict", "trigger": "import", "created_at": "2026-12-29T06:36:20.125824Z", "strategy": "mc3", "alpha": 0.1, "n": 20, "lambda0": {"narrow": 0.012, "middle": 0.009896085084517009, "wide": 0.024635533280203212}, "t": 1.616800973652997, "thresholds": {"narrow": 0.019401611683835963, "middle": 0.016, "wide": 0.03983075419389336}, "floored": ["middle", "wide"], "fingerprints": {"narrow": "74e3173923b30712", "middle": "8406acd73625ab3d", "wide": "2dd135ff29aad0cd"}, "drift": null, "drift_threshold": null, "picked": false, "since": null, "restores": null}');
INSERT INTO "calibrations" VALUES(2,'strict','e6b3915e32be3893',0.1,'{"stream": "strict", "trigger": "import", "created_at": "2026-12-29T06:36:21.139174Z", "strategy": "mc3", "alpha": 0.1, "n": 20, "lambda0": {"narrow": 0.012, "middle": 0.009896085084517009, "wide": 0.024635533280203212}, "t": 1.616800973652997, "thresholds": {"narrow": 0.019401611683835963, "middle": 0.016, "wide": 0.03983075419389336}, "floored": ["middle", "wide"], "fingerprints": {"narrow": "707ee3f1e4d0e3f1", "middle": "9536b04ee9b48d97", "wide": "5c778b6878434f58"}, "drift": null, "drift_threshold": null, "picked": false, "since": null, "restores": null}');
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
	scores JSON NOT NULL, state TEXT DEFAULT 'calibrated' NOT NULL, 
	CONSTRAINT pk_decisions PRIMARY KEY (pair), 
	CONSTRAINT fk_decisions_calibration FOREIGN KEY(calibration) REFERENCES calibrations (id), 
	CONSTRAINT fk_decisions_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "decisions" VALUES(1,'strict',1.79852617975635862353e+09,NULL,'defer','defer','uncalibrated',1,NULL,'{"narrow": 0.028, "middle": 0.037, "wide": 0.213}','uncalibrated');
INSERT INTO "decisions" VALUES(2,'strict',1.79852617975635862353e+09,NULL,'defer','defer','uncalibrated',1,NULL,'{"narrow": 0.078, "middle": 0.18, "wide": 0.209}','uncalibrated');
INSERT INTO "decisions" VALUES(23,'strict',1.79852618020284628873e+09,1,'A','A','confident',0,3.73885225157255529637e+00,'{"narrow": 0.028, "middle": 0.037, "wide": 0.213}','calibrated');
INSERT INTO "decisions" VALUES(24,'strict',1.79852618020284628873e+09,1,'A','A','confident',1,8.48368077211259752345e+00,'{"narrow": 0.078, "middle": 0.18, "wide": 0.209}','calibrated');
INSERT INTO "decisions" VALUES(25,'strict',1.79852618082419538495e+09,NULL,'defer','defer','uncalibrated',1,NULL,'{"narrow": 0.028, "middle": 0.037, "wide": 0.213}','uncalibrated');
INSERT INTO "decisions" VALUES(26,'strict',1.79852618082419538495e+09,NULL,'defer','defer','uncalibrated',1,NULL,'{"narrow": 0.078, "middle": 0.18, "wide": 0.209}','uncalibrated');
INSERT INTO "decisions" VALUES(47,'strict',1.7985261812299928665e+09,2,'A','A','confident',0,3.73885225157255529637e+00,'{"narrow": 0.028, "middle": 0.037, "wide": 0.213}','calibrated');
INSERT INTO "decisions" VALUES(48,'strict',1.7985261812299928665e+09,2,'A','A','confident',1,8.48368077211259752345e+00,'{"narrow": 0.078, "middle": 0.18, "wide": 0.209}','calibrated');
CREATE TABLE events (
	id INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	stream TEXT, 
	reason TEXT, 
	detail JSON NOT NULL, 
	CONSTRAINT pk_events PRIMARY KEY (id)
);
INSERT INTO "events" VALUES(1,1.79852617920015215875e+09,'operator','start',NULL,NULL,'{"settings": {"alpha": 0.2, "strategy": "mc3", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 200, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}, "experts": [{"name": "narrow", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "one", "shadow": false}, {"name": "middle", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "one", "shadow": false}, {"name": "wide", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "one", "shadow": false}], "criterion": "the more relevant, coherent and helpful next turn", "listen": "127.0.0.1:0", "store": "sqlite:///mc3d.db", "streams": {"inherits": {"alpha": 0.2, "strategy": "mc3", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 200, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}}, "other": {"alpha": 0.2, "strategy": "average", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 86400.0}, "calibration": {"window": 200, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}}, "strict": {"alpha": 0.1, "strategy": "mc3", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 20, "minimum": 20, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}}}, "limits": {"body_bytes": 33554432, "batch_pairs": 10000, "queue_pairs": null, "batch_tokens": 2048}}, "changed": [], "experts": {"narrow": "74e3173923b30712", "middle": "8406acd73625ab3d", "wide": "2dd135ff29aad0cd"}, "shadows": {}, "streams": ["default", "inherits", "other", "strict"]}');
INSERT INTO "events" VALUES(2,1.79852617922641587261e+09,'daemon','state','default',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(3,1.79852617932382893555e+09,'daemon','state','inherits',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(4,1.79852617935399746893e+09,'daemon','state','other',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(5,1.79852617938470101359e+09,'daemon','state','strict',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(6,1.79852618001541876796e+09,'operator','import',NULL,NULL,'{"id": 1, "sampled": {"strict": 20}}');
INSERT INTO "events" VALUES(7,1.79852618012582373624e+09,'operator','calibration','strict',NULL,'{"id": 1, "trigger": "import"}');
INSERT INTO "events" VALUES(8,1.79852618012582373624e+09,'daemon','state','strict',NULL,'{"state": "calibrated"}');
INSERT INTO "events" VALUES(9,1.79852618044550633434e+09,'daemon','stop',NULL,NULL,'{}');
INSERT INTO "events" VALUES(10,1.79852618053098583226e+09,'operator','start',NULL,NULL,'{"settings": {"alpha": 0.2, "strategy": "mc3", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 200, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}, "experts": [{"name": "narrow", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "two", "shadow": false}, {"name": "middle", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "two", "shadow": false}, {"name": "wide", "score": "supplied", "model": null, "revision": null, "prompt": null, "swap": false, "chat_template": true, "max_tokens": null, "device": "auto", "dtype": "auto", "version": "two", "shadow": false}], "criterion": "the more relevant, coherent and helpful next turn", "listen": "127.0.0.1:0", "store": "sqlite:///mc3d.db", "streams": {"inherits": {"alpha": 0.2, "strategy": "mc3", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 200, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}}, "other": {"alpha": 0.2, "strategy": "average", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 86400.0}, "calibration": {"window": 200, "minimum": 100, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}}, "strict": {"alpha": 0.1, "strategy": "mc3", "in_doubt": "carry_on", "audit": {"rate": 0.8, "per_day": null, "boost": 4.0, "boost_for": 86400.0, "expire_after": 1209600.0}, "calibration": {"window": 20, "minimum": 20, "refresh_every": "auto", "stale_after": 2592000.0}, "drift": {"threshold": "auto", "risk": true, "check_every": 3600.0}}}, "limits": {"body_bytes": 33554432, "batch_pairs": 10000, "queue_pairs": null, "batch_tokens": 2048}}, "changed": ["experts"], "experts": {"narrow": "707ee3f1e4d0e3f1", "middle": "9536b04ee9b48d97", "wide": "5c778b6878434f58"}, "shadows": {}, "streams": ["default", "inherits", "other", "strict"]}');
INSERT INTO "events" VALUES(11,1.798526180559697628e+09,'daemon','state','default',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(12,1.79852618061786890027e+09,'daemon','state','inherits',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(13,1.79852618064133024222e+09,'daemon','state','other',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(14,1.79852618066460609438e+09,'daemon','state','strict',NULL,'{"state": "uncalibrated"}');
INSERT INTO "events" VALUES(15,1.79852618100533199313e+09,'operator','import',NULL,NULL,'{"id": 2, "sampled": {"strict": 20}}');
INSERT INTO "events" VALUES(16,1.79852618113917422297e+09,'operator','calibration','strict',NULL,'{"id": 2, "trigger": "import"}');
INSERT INTO "events" VALUES(17,1.79852618113917422297e+09,'daemon','state','strict',NULL,'{"state": "calibrated"}');
INSERT INTO "events" VALUES(18,1.7985261813867440224e+09,'daemon','stop',NULL,NULL,'{}');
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
INSERT INTO "import_pairs" VALUES(1,3,0.420571580830845,'A');
INSERT INTO "import_pairs" VALUES(1,4,2.58916750292963349089e-01,'A');
INSERT INTO "import_pairs" VALUES(1,5,5.11274721368608520144e-01,'A');
INSERT INTO "import_pairs" VALUES(1,6,4.0493413745041428875e-01,'B');
INSERT INTO "import_pairs" VALUES(1,7,7.83798589034772619221e-01,'B');
INSERT INTO "import_pairs" VALUES(1,8,3.03312726078927452633e-01,'B');
INSERT INTO "import_pairs" VALUES(1,9,4.76596954152355811729e-01,'B');
INSERT INTO "import_pairs" VALUES(1,10,5.83382039455031198293e-01,'B');
INSERT INTO "import_pairs" VALUES(1,11,9.08112885195335173271e-01,'B');
INSERT INTO "import_pairs" VALUES(1,12,5.04686855817390256362e-01,'A');
INSERT INTO "import_pairs" VALUES(1,13,2.81837844399703829623e-01,'A');
INSERT INTO "import_pairs" VALUES(1,14,7.55804204157223935567e-01,'A');
INSERT INTO "import_pairs" VALUES(1,15,6.18368996675331628054e-01,'A');
INSERT INTO "import_pairs" VALUES(1,16,2.50506341362440543285e-01,'A');
INSERT INTO "import_pairs" VALUES(1,17,9.09746255968240102873e-01,'A');
INSERT INTO "import_pairs" VALUES(1,18,9.82785476037653094039e-01,'A');
INSERT INTO "import_pairs" VALUES(1,19,8.10217235996589568713e-01,'A');
INSERT INTO "import_pairs" VALUES(1,20,9.02165950439582697839e-01,'A');
INSERT INTO "import_pairs" VALUES(1,21,3.10147569319332627735e-01,'A');
INSERT INTO "import_pairs" VALUES(1,22,7.29831748260128643224e-01,'A');
INSERT INTO "import_pairs" VALUES(2,27,0.420571580830845,'A');
INSERT INTO "import_pairs" VALUES(2,28,2.58916750292963349089e-01,'A');
INSERT INTO "import_pairs" VALUES(2,29,5.11274721368608520144e-01,'A');
INSERT INTO "import_pairs" VALUES(2,30,4.0493413745041428875e-01,'B');
INSERT INTO "import_pairs" VALUES(2,31,7.83798589034772619221e-01,'B');
INSERT INTO "import_pairs" VALUES(2,32,3.03312726078927452633e-01,'B');
INSERT INTO "import_pairs" VALUES(2,33,4.76596954152355811729e-01,'B');
INSERT INTO "import_pairs" VALUES(2,34,5.83382039455031198293e-01,'B');
INSERT INTO "import_pairs" VALUES(2,35,9.08112885195335173271e-01,'B');
INSERT INTO "import_pairs" VALUES(2,36,5.04686855817390256362e-01,'A');
INSERT INTO "import_pairs" VALUES(2,37,2.81837844399703829623e-01,'A');
INSERT INTO "import_pairs" VALUES(2,38,7.55804204157223935567e-01,'A');
INSERT INTO "import_pairs" VALUES(2,39,6.18368996675331628054e-01,'A');
INSERT INTO "import_pairs" VALUES(2,40,2.50506341362440543285e-01,'A');
INSERT INTO "import_pairs" VALUES(2,41,9.09746255968240102873e-01,'A');
INSERT INTO "import_pairs" VALUES(2,42,9.82785476037653094039e-01,'A');
INSERT INTO "import_pairs" VALUES(2,43,8.10217235996589568713e-01,'A');
INSERT INTO "import_pairs" VALUES(2,44,9.02165950439582697839e-01,'A');
INSERT INTO "import_pairs" VALUES(2,45,3.10147569319332627735e-01,'A');
INSERT INTO "import_pairs" VALUES(2,46,7.29831748260128643224e-01,'A');
CREATE TABLE imports (
	id INTEGER NOT NULL, 
	random BOOLEAN NOT NULL, 
	started_at DOUBLE NOT NULL, 
	finished_at DOUBLE, withdrawn_at DOUBLE, 
	CONSTRAINT pk_imports PRIMARY KEY (id)
);
INSERT INTO "imports" VALUES(1,1,1.79852617990190434453e+09,1.79852618001541876796e+09,NULL);
INSERT INTO "imports" VALUES(2,1,1.79852618089741826063e+09,1.79852618100533199313e+09,NULL);
CREATE TABLE keys (
	name TEXT NOT NULL, 
	value BLOB NOT NULL, 
	CONSTRAINT pk_keys PRIMARY KEY (name)
);
INSERT INTO "keys" VALUES('content',X'A92CF6D59ABAF14B8A1D6B48B4DAC73D891FE97F3A610B1D1DE68FDC59C2C43C');
CREATE TABLE labels (
	id INTEGER NOT NULL, 
	pair INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	reviewer TEXT, 
	created_at DOUBLE NOT NULL, imported BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_labels PRIMARY KEY (id), 
	CONSTRAINT fk_labels_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "labels" VALUES(1,3,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(2,4,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(3,5,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(4,6,'B',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(5,7,'B',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(6,8,'B',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(7,9,'B',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(8,10,'B',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(9,11,'B',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(10,12,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(11,13,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(12,14,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(13,15,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(14,16,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(15,17,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(16,18,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(17,19,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(18,20,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(19,21,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(20,22,'A',NULL,1.79852617995616769789e+09,1);
INSERT INTO "labels" VALUES(21,27,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(22,28,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(23,29,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(24,30,'B',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(25,31,'B',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(26,32,'B',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(27,33,'B',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(28,34,'B',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(29,35,'B',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(30,36,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(31,37,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(32,38,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(33,39,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(34,40,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(35,41,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(36,42,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(37,43,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(38,44,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(39,45,'A',NULL,1.79852618093095064158e+09,1);
INSERT INTO "labels" VALUES(40,46,'A',NULL,1.79852618093095064158e+09,1);
CREATE TABLE models (
	id INTEGER NOT NULL, 
	stream TEXT NOT NULL, 
	name TEXT NOT NULL, 
	first_seen_at DOUBLE NOT NULL, 
	unexpected BOOLEAN NOT NULL, 
	CONSTRAINT pk_models PRIMARY KEY (id)
);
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
INSERT INTO "outcomes" VALUES(3,1,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(4,2,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(5,3,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(6,4,'B',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(7,5,'B',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(8,6,'B',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(9,7,'B',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(10,8,'B',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(11,9,'B',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(12,10,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(13,11,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(14,12,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(15,13,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(16,14,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(17,15,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(18,16,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(19,17,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(20,18,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(21,19,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(22,20,'A',0,1.79852617995616769789e+09,NULL);
INSERT INTO "outcomes" VALUES(27,21,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(28,22,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(29,23,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(30,24,'B',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(31,25,'B',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(32,26,'B',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(33,27,'B',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(34,28,'B',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(35,29,'B',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(36,30,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(37,31,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(38,32,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(39,33,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(40,34,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(41,35,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(42,36,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(43,37,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(44,38,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(45,39,'A',0,1.79852618093095064158e+09,NULL);
INSERT INTO "outcomes" VALUES(46,40,'A',0,1.79852618093095064158e+09,NULL);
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
	model_b TEXT, 
	CONSTRAINT pk_pairs PRIMARY KEY (seq), 
	CONSTRAINT uq_pairs_id UNIQUE (id)
);
INSERT INTO "pairs" VALUES(1,'old-0','strict',1.79852617974839448927e+09,'old-0','live','6a9b5c4ac99bdcf1e0b3168e0592c21f',8.44421851525048117181e-01,1.0,NULL,NULL);
INSERT INTO "pairs" VALUES(2,'old-1','strict',1.79852617974839448927e+09,'old-1','live','bd8d19b3613d72ea16036920725ba26f',7.57954402940302474078e-01,1.0,NULL,NULL);
INSERT INTO "pairs" VALUES(3,'old-2','strict',1.79852617994480776784e+09,'old-2','import','970b166b8f3344293debcefbac580aac',0.420571580830845,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(4,'old-3','strict',1.79852617994480776784e+09,'old-3','import','9887e420eff767340adcfbdd8eb7b8e2',2.58916750292963349089e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(5,'old-4','strict',1.79852617994480776784e+09,'old-4','import','5f502cd7fa89714fdbd75638c6de39f0',5.11274721368608520144e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(6,'old-5','strict',1.79852617994480776784e+09,'old-5','import','67dcc6bc23a435db1caf13373e97608f',4.0493413745041428875e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(7,'old-6','strict',1.79852617994480776784e+09,'old-6','import','9c189d6d22f9c538b9d556345be3a171',7.83798589034772619221e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(8,'old-7','strict',1.79852617994480776784e+09,'old-7','import','5536ee4fd1d627d58002f6f72db99e46',3.03312726078927452633e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(9,'old-8','strict',1.79852617994480776784e+09,'old-8','import','f1b9b12ff1fccbce3883ab664ea6a265',4.76596954152355811729e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(10,'old-9','strict',1.79852617994480776784e+09,'old-9','import','ac0eb70b78d7719150ebe674391e1b1a',5.83382039455031198293e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(11,'old-10','strict',1.79852617994480776784e+09,'old-10','import','aa4c657fcef4dc8004968f2e693df712',9.08112885195335173271e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(12,'old-11','strict',1.79852617994480776784e+09,'old-11','import','98811b3d2ca94a3f02a9215fbe6754ef',5.04686855817390256362e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(13,'old-12','strict',1.79852617994480776784e+09,'old-12','import','a2cf05fbfd39f4f24501347f1c11d1ee',2.81837844399703829623e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(14,'old-13','strict',1.79852617994480776784e+09,'old-13','import','cf32aceb131d2baac302365199c4cf2f',7.55804204157223935567e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(15,'old-14','strict',1.79852617994480776784e+09,'old-14','import','237701190c547577b3631701036b1a62',6.18368996675331628054e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(16,'old-15','strict',1.79852617994480776784e+09,'old-15','import','58b6ecc46d3e09f36bf0d49f48c172b0',2.50506341362440543285e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(17,'old-16','strict',1.79852617994480776784e+09,'old-16','import','a638aec86608d40fa72fa01e506bee07',9.09746255968240102873e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(18,'old-17','strict',1.79852617994480776784e+09,'old-17','import','3029cee4deb6273517006eaf7915a83f',9.82785476037653094039e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(19,'old-18','strict',1.79852617994480776784e+09,'old-18','import','af7d998a3c5b1c18853b0a5e60ad0d74',8.10217235996589568713e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(20,'old-19','strict',1.79852617994480776784e+09,'old-19','import','3b9722000ac09d4894a8a94c2160810a',9.02165950439582697839e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(21,'old-20','strict',1.79852617994480776784e+09,'old-20','import','99c137306a5f096e33ee9c4a5334f26e',3.10147569319332627735e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(22,'old-21','strict',1.79852617994480776784e+09,'old-21','import','3a930cbc57e11a83dd5541529be7a77f',7.29831748260128643224e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(23,'old-22','strict',1.79852618019812655449e+09,'old-22','live','6a9b5c4ac99bdcf1e0b3168e0592c21f',8.98838287967993476712e-01,0.8,NULL,NULL);
INSERT INTO "pairs" VALUES(24,'old-23','strict',1.79852618019812655449e+09,'old-23','live','bd8d19b3613d72ea16036920725ba26f',6.8398393191544126779e-01,0.8,NULL,NULL);
INSERT INTO "pairs" VALUES(25,'old-24','strict',1.79852618081951308253e+09,'old-24','live','6a9b5c4ac99bdcf1e0b3168e0592c21f',8.44421851525048117181e-01,1.0,NULL,NULL);
INSERT INTO "pairs" VALUES(26,'old-25','strict',1.79852618081951308253e+09,'old-25','live','bd8d19b3613d72ea16036920725ba26f',7.57954402940302474078e-01,1.0,NULL,NULL);
INSERT INTO "pairs" VALUES(27,'old-26','strict',1.79852618091774487489e+09,'old-26','import','970b166b8f3344293debcefbac580aac',0.420571580830845,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(28,'old-27','strict',1.79852618091774487489e+09,'old-27','import','9887e420eff767340adcfbdd8eb7b8e2',2.58916750292963349089e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(29,'old-28','strict',1.79852618091774487489e+09,'old-28','import','5f502cd7fa89714fdbd75638c6de39f0',5.11274721368608520144e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(30,'old-29','strict',1.79852618091774487489e+09,'old-29','import','67dcc6bc23a435db1caf13373e97608f',4.0493413745041428875e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(31,'old-30','strict',1.79852618091774487489e+09,'old-30','import','9c189d6d22f9c538b9d556345be3a171',7.83798589034772619221e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(32,'old-31','strict',1.79852618091774487489e+09,'old-31','import','5536ee4fd1d627d58002f6f72db99e46',3.03312726078927452633e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(33,'old-32','strict',1.79852618091774487489e+09,'old-32','import','f1b9b12ff1fccbce3883ab664ea6a265',4.76596954152355811729e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(34,'old-33','strict',1.79852618091774487489e+09,'old-33','import','ac0eb70b78d7719150ebe674391e1b1a',5.83382039455031198293e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(35,'old-34','strict',1.79852618091774487489e+09,'old-34','import','aa4c657fcef4dc8004968f2e693df712',9.08112885195335173271e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(36,'old-35','strict',1.79852618091774487489e+09,'old-35','import','98811b3d2ca94a3f02a9215fbe6754ef',5.04686855817390256362e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(37,'old-36','strict',1.79852618091774487489e+09,'old-36','import','a2cf05fbfd39f4f24501347f1c11d1ee',2.81837844399703829623e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(38,'old-37','strict',1.79852618091774487489e+09,'old-37','import','cf32aceb131d2baac302365199c4cf2f',7.55804204157223935567e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(39,'old-38','strict',1.79852618091774487489e+09,'old-38','import','237701190c547577b3631701036b1a62',6.18368996675331628054e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(40,'old-39','strict',1.79852618091774487489e+09,'old-39','import','58b6ecc46d3e09f36bf0d49f48c172b0',2.50506341362440543285e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(41,'old-40','strict',1.79852618091774487489e+09,'old-40','import','a638aec86608d40fa72fa01e506bee07',9.09746255968240102873e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(42,'old-41','strict',1.79852618091774487489e+09,'old-41','import','3029cee4deb6273517006eaf7915a83f',9.82785476037653094039e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(43,'old-42','strict',1.79852618091774487489e+09,'old-42','import','af7d998a3c5b1c18853b0a5e60ad0d74',8.10217235996589568713e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(44,'old-43','strict',1.79852618091774487489e+09,'old-43','import','3b9722000ac09d4894a8a94c2160810a',9.02165950439582697839e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(45,'old-44','strict',1.79852618091774487489e+09,'old-44','import','99c137306a5f096e33ee9c4a5334f26e',3.10147569319332627735e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(46,'old-45','strict',1.79852618091774487489e+09,'old-45','import','3a930cbc57e11a83dd5541529be7a77f',7.29831748260128643224e-01,0.0,NULL,NULL);
INSERT INTO "pairs" VALUES(47,'old-46','strict',1.79852618122531890867e+09,'old-46','live','6a9b5c4ac99bdcf1e0b3168e0592c21f',8.98838287967993476712e-01,0.8,NULL,NULL);
INSERT INTO "pairs" VALUES(48,'old-47','strict',1.79852618122531890867e+09,'old-47','live','bd8d19b3613d72ea16036920725ba26f',6.8398393191544126779e-01,0.8,NULL,NULL);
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
INSERT INTO "sample" VALUES(1,1,'strict','cold_start',1.79852617974839448927e+09,NULL);
INSERT INTO "sample" VALUES(2,2,'strict','cold_start',1.79852617974839448927e+09,NULL);
INSERT INTO "sample" VALUES(3,16,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(4,4,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(5,13,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(6,8,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(7,21,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(8,6,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(9,3,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(10,9,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(11,12,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(12,5,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(13,10,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(14,15,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(15,22,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(16,14,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(17,7,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(18,19,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(19,20,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(20,11,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(21,17,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(22,18,'strict','import',1.79852618001541876796e+09,NULL);
INSERT INTO "sample" VALUES(23,24,'strict','audit',1.79852618019812655449e+09,0.8);
INSERT INTO "sample" VALUES(24,25,'strict','cold_start',1.79852618081951308253e+09,NULL);
INSERT INTO "sample" VALUES(25,26,'strict','cold_start',1.79852618081951308253e+09,NULL);
INSERT INTO "sample" VALUES(26,40,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(27,28,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(28,37,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(29,32,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(30,45,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(31,30,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(32,27,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(33,33,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(34,36,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(35,29,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(36,34,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(37,39,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(38,46,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(39,38,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(40,31,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(41,43,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(42,44,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(43,35,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(44,41,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(45,42,'strict','import',1.79852618100533199313e+09,NULL);
INSERT INTO "sample" VALUES(46,48,'strict','audit',1.79852618122531890867e+09,0.8);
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
INSERT INTO "scores" VALUES(1,'2dd135ff29aad0cd',0.213,0.213,NULL,1);
INSERT INTO "scores" VALUES(1,'74e3173923b30712',0.028,0.028,NULL,1);
INSERT INTO "scores" VALUES(1,'8406acd73625ab3d',0.037,0.037,NULL,1);
INSERT INTO "scores" VALUES(2,'2dd135ff29aad0cd',0.209,0.209,NULL,1);
INSERT INTO "scores" VALUES(2,'74e3173923b30712',0.078,0.078,NULL,1);
INSERT INTO "scores" VALUES(2,'8406acd73625ab3d',0.18,0.18,NULL,1);
INSERT INTO "scores" VALUES(3,'2dd135ff29aad0cd',0.051,0.051,NULL,1);
INSERT INTO "scores" VALUES(3,'74e3173923b30712',-0.011,-0.011,NULL,1);
INSERT INTO "scores" VALUES(3,'8406acd73625ab3d',0.018,0.018,NULL,1);
INSERT INTO "scores" VALUES(4,'2dd135ff29aad0cd',0.24,0.24,NULL,1);
INSERT INTO "scores" VALUES(4,'74e3173923b30712',0.043,0.043,NULL,1);
INSERT INTO "scores" VALUES(4,'8406acd73625ab3d',0.095,0.095,NULL,1);
INSERT INTO "scores" VALUES(5,'2dd135ff29aad0cd',-0.143,-0.143,NULL,1);
INSERT INTO "scores" VALUES(5,'74e3173923b30712',-0.054,-0.054,NULL,1);
INSERT INTO "scores" VALUES(5,'8406acd73625ab3d',-0.112,-0.112,NULL,1);
INSERT INTO "scores" VALUES(6,'2dd135ff29aad0cd',-0.017,-0.017,NULL,1);
INSERT INTO "scores" VALUES(6,'74e3173923b30712',-0.003,-0.003,NULL,1);
INSERT INTO "scores" VALUES(6,'8406acd73625ab3d',-0.166,-0.166,NULL,1);
INSERT INTO "scores" VALUES(7,'2dd135ff29aad0cd',-0.337,-0.337,NULL,1);
INSERT INTO "scores" VALUES(7,'74e3173923b30712',-0.037,-0.037,NULL,1);
INSERT INTO "scores" VALUES(7,'8406acd73625ab3d',-0.13,-0.13,NULL,1);
INSERT INTO "scores" VALUES(8,'2dd135ff29aad0cd',-0.052,-0.052,NULL,1);
INSERT INTO "scores" VALUES(8,'74e3173923b30712',-0.059,-0.059,NULL,1);
INSERT INTO "scores" VALUES(8,'8406acd73625ab3d',-0.051,-0.051,NULL,1);
INSERT INTO "scores" VALUES(9,'2dd135ff29aad0cd',-0.235,-0.235,NULL,1);
INSERT INTO "scores" VALUES(9,'74e3173923b30712',-0.006,-0.006,NULL,1);
INSERT INTO "scores" VALUES(9,'8406acd73625ab3d',-0.045,-0.045,NULL,1);
INSERT INTO "scores" VALUES(10,'2dd135ff29aad0cd',-0.159,-0.159,NULL,1);
INSERT INTO "scores" VALUES(10,'74e3173923b30712',-0.066,-0.066,NULL,1);
INSERT INTO "scores" VALUES(10,'8406acd73625ab3d',-0.104,-0.104,NULL,1);
INSERT INTO "scores" VALUES(11,'2dd135ff29aad0cd',-0.053,-0.053,NULL,1);
INSERT INTO "scores" VALUES(11,'74e3173923b30712',-0.047,-0.047,NULL,1);
INSERT INTO "scores" VALUES(11,'8406acd73625ab3d',-0.023,-0.023,NULL,1);
INSERT INTO "scores" VALUES(12,'2dd135ff29aad0cd',0.275,0.275,NULL,1);
INSERT INTO "scores" VALUES(12,'74e3173923b30712',0.076,0.076,NULL,1);
INSERT INTO "scores" VALUES(12,'8406acd73625ab3d',0.091,0.091,NULL,1);
INSERT INTO "scores" VALUES(13,'2dd135ff29aad0cd',0.351,0.351,NULL,1);
INSERT INTO "scores" VALUES(13,'74e3173923b30712',0.016,0.016,NULL,1);
INSERT INTO "scores" VALUES(13,'8406acd73625ab3d',0.0,0.0,NULL,1);
INSERT INTO "scores" VALUES(14,'2dd135ff29aad0cd',0.35,0.35,NULL,1);
INSERT INTO "scores" VALUES(14,'74e3173923b30712',0.06,0.06,NULL,1);
INSERT INTO "scores" VALUES(14,'8406acd73625ab3d',0.198,0.198,NULL,1);
INSERT INTO "scores" VALUES(15,'2dd135ff29aad0cd',0.157,0.157,NULL,1);
INSERT INTO "scores" VALUES(15,'74e3173923b30712',0.046,0.046,NULL,1);
INSERT INTO "scores" VALUES(15,'8406acd73625ab3d',0.104,0.104,NULL,1);
INSERT INTO "scores" VALUES(16,'2dd135ff29aad0cd',0.316,0.316,NULL,1);
INSERT INTO "scores" VALUES(16,'74e3173923b30712',-0.009,-0.009,NULL,1);
INSERT INTO "scores" VALUES(16,'8406acd73625ab3d',0.109,0.109,NULL,1);
INSERT INTO "scores" VALUES(17,'2dd135ff29aad0cd',0.432,0.432,NULL,1);
INSERT INTO "scores" VALUES(17,'74e3173923b30712',0.079,0.079,NULL,1);
INSERT INTO "scores" VALUES(17,'8406acd73625ab3d',0.113,0.113,NULL,1);
INSERT INTO "scores" VALUES(18,'2dd135ff29aad0cd',0.308,0.308,NULL,1);
INSERT INTO "scores" VALUES(18,'74e3173923b30712',0.003,0.003,NULL,1);
INSERT INTO "scores" VALUES(18,'8406acd73625ab3d',0.048,0.048,NULL,1);
INSERT INTO "scores" VALUES(19,'2dd135ff29aad0cd',0.079,0.079,NULL,1);
INSERT INTO "scores" VALUES(19,'74e3173923b30712',0.009,0.009,NULL,1);
INSERT INTO "scores" VALUES(19,'8406acd73625ab3d',0.137,0.137,NULL,1);
INSERT INTO "scores" VALUES(20,'2dd135ff29aad0cd',-0.144,-0.144,NULL,1);
INSERT INTO "scores" VALUES(20,'74e3173923b30712',-0.012,-0.012,NULL,1);
INSERT INTO "scores" VALUES(20,'8406acd73625ab3d',-0.016,-0.016,NULL,1);
INSERT INTO "scores" VALUES(21,'2dd135ff29aad0cd',0.186,0.186,NULL,1);
INSERT INTO "scores" VALUES(21,'74e3173923b30712',-0.012,-0.012,NULL,1);
INSERT INTO "scores" VALUES(21,'8406acd73625ab3d',0.081,0.081,NULL,1);
INSERT INTO "scores" VALUES(22,'2dd135ff29aad0cd',0.38,0.38,NULL,1);
INSERT INTO "scores" VALUES(22,'74e3173923b30712',0.065,0.065,NULL,1);
INSERT INTO "scores" VALUES(22,'8406acd73625ab3d',0.052,0.052,NULL,1);
INSERT INTO "scores" VALUES(23,'2dd135ff29aad0cd',0.213,0.213,NULL,0);
INSERT INTO "scores" VALUES(23,'74e3173923b30712',0.028,0.028,NULL,0);
INSERT INTO "scores" VALUES(23,'8406acd73625ab3d',0.037,0.037,NULL,0);
INSERT INTO "scores" VALUES(24,'2dd135ff29aad0cd',0.209,0.209,NULL,1);
INSERT INTO "scores" VALUES(24,'74e3173923b30712',0.078,0.078,NULL,1);
INSERT INTO "scores" VALUES(24,'8406acd73625ab3d',0.18,0.18,NULL,1);
INSERT INTO "scores" VALUES(25,'5c778b6878434f58',0.213,0.213,NULL,1);
INSERT INTO "scores" VALUES(25,'707ee3f1e4d0e3f1',0.028,0.028,NULL,1);
INSERT INTO "scores" VALUES(25,'9536b04ee9b48d97',0.037,0.037,NULL,1);
INSERT INTO "scores" VALUES(26,'5c778b6878434f58',0.209,0.209,NULL,1);
INSERT INTO "scores" VALUES(26,'707ee3f1e4d0e3f1',0.078,0.078,NULL,1);
INSERT INTO "scores" VALUES(26,'9536b04ee9b48d97',0.18,0.18,NULL,1);
INSERT INTO "scores" VALUES(27,'5c778b6878434f58',0.051,0.051,NULL,1);
INSERT INTO "scores" VALUES(27,'707ee3f1e4d0e3f1',-0.011,-0.011,NULL,1);
INSERT INTO "scores" VALUES(27,'9536b04ee9b48d97',0.018,0.018,NULL,1);
INSERT INTO "scores" VALUES(28,'5c778b6878434f58',0.24,0.24,NULL,1);
INSERT INTO "scores" VALUES(28,'707ee3f1e4d0e3f1',0.043,0.043,NULL,1);
INSERT INTO "scores" VALUES(28,'9536b04ee9b48d97',0.095,0.095,NULL,1);
INSERT INTO "scores" VALUES(29,'5c778b6878434f58',-0.143,-0.143,NULL,1);
INSERT INTO "scores" VALUES(29,'707ee3f1e4d0e3f1',-0.054,-0.054,NULL,1);
INSERT INTO "scores" VALUES(29,'9536b04ee9b48d97',-0.112,-0.112,NULL,1);
INSERT INTO "scores" VALUES(30,'5c778b6878434f58',-0.017,-0.017,NULL,1);
INSERT INTO "scores" VALUES(30,'707ee3f1e4d0e3f1',-0.003,-0.003,NULL,1);
INSERT INTO "scores" VALUES(30,'9536b04ee9b48d97',-0.166,-0.166,NULL,1);
INSERT INTO "scores" VALUES(31,'5c778b6878434f58',-0.337,-0.337,NULL,1);
INSERT INTO "scores" VALUES(31,'707ee3f1e4d0e3f1',-0.037,-0.037,NULL,1);
INSERT INTO "scores" VALUES(31,'9536b04ee9b48d97',-0.13,-0.13,NULL,1);
INSERT INTO "scores" VALUES(32,'5c778b6878434f58',-0.052,-0.052,NULL,1);
INSERT INTO "scores" VALUES(32,'707ee3f1e4d0e3f1',-0.059,-0.059,NULL,1);
INSERT INTO "scores" VALUES(32,'9536b04ee9b48d97',-0.051,-0.051,NULL,1);
INSERT INTO "scores" VALUES(33,'5c778b6878434f58',-0.235,-0.235,NULL,1);
INSERT INTO "scores" VALUES(33,'707ee3f1e4d0e3f1',-0.006,-0.006,NULL,1);
INSERT INTO "scores" VALUES(33,'9536b04ee9b48d97',-0.045,-0.045,NULL,1);
INSERT INTO "scores" VALUES(34,'5c778b6878434f58',-0.159,-0.159,NULL,1);
INSERT INTO "scores" VALUES(34,'707ee3f1e4d0e3f1',-0.066,-0.066,NULL,1);
INSERT INTO "scores" VALUES(34,'9536b04ee9b48d97',-0.104,-0.104,NULL,1);
INSERT INTO "scores" VALUES(35,'5c778b6878434f58',-0.053,-0.053,NULL,1);
INSERT INTO "scores" VALUES(35,'707ee3f1e4d0e3f1',-0.047,-0.047,NULL,1);
INSERT INTO "scores" VALUES(35,'9536b04ee9b48d97',-0.023,-0.023,NULL,1);
INSERT INTO "scores" VALUES(36,'5c778b6878434f58',0.275,0.275,NULL,1);
INSERT INTO "scores" VALUES(36,'707ee3f1e4d0e3f1',0.076,0.076,NULL,1);
INSERT INTO "scores" VALUES(36,'9536b04ee9b48d97',0.091,0.091,NULL,1);
INSERT INTO "scores" VALUES(37,'5c778b6878434f58',0.351,0.351,NULL,1);
INSERT INTO "scores" VALUES(37,'707ee3f1e4d0e3f1',0.016,0.016,NULL,1);
INSERT INTO "scores" VALUES(37,'9536b04ee9b48d97',0.0,0.0,NULL,1);
INSERT INTO "scores" VALUES(38,'5c778b6878434f58',0.35,0.35,NULL,1);
INSERT INTO "scores" VALUES(38,'707ee3f1e4d0e3f1',0.06,0.06,NULL,1);
INSERT INTO "scores" VALUES(38,'9536b04ee9b48d97',0.198,0.198,NULL,1);
INSERT INTO "scores" VALUES(39,'5c778b6878434f58',0.157,0.157,NULL,1);
INSERT INTO "scores" VALUES(39,'707ee3f1e4d0e3f1',0.046,0.046,NULL,1);
INSERT INTO "scores" VALUES(39,'9536b04ee9b48d97',0.104,0.104,NULL,1);
INSERT INTO "scores" VALUES(40,'5c778b6878434f58',0.316,0.316,NULL,1);
INSERT INTO "scores" VALUES(40,'707ee3f1e4d0e3f1',-0.009,-0.009,NULL,1);
INSERT INTO "scores" VALUES(40,'9536b04ee9b48d97',0.109,0.109,NULL,1);
INSERT INTO "scores" VALUES(41,'5c778b6878434f58',0.432,0.432,NULL,1);
INSERT INTO "scores" VALUES(41,'707ee3f1e4d0e3f1',0.079,0.079,NULL,1);
INSERT INTO "scores" VALUES(41,'9536b04ee9b48d97',0.113,0.113,NULL,1);
INSERT INTO "scores" VALUES(42,'5c778b6878434f58',0.308,0.308,NULL,1);
INSERT INTO "scores" VALUES(42,'707ee3f1e4d0e3f1',0.003,0.003,NULL,1);
INSERT INTO "scores" VALUES(42,'9536b04ee9b48d97',0.048,0.048,NULL,1);
INSERT INTO "scores" VALUES(43,'5c778b6878434f58',0.079,0.079,NULL,1);
INSERT INTO "scores" VALUES(43,'707ee3f1e4d0e3f1',0.009,0.009,NULL,1);
INSERT INTO "scores" VALUES(43,'9536b04ee9b48d97',0.137,0.137,NULL,1);
INSERT INTO "scores" VALUES(44,'5c778b6878434f58',-0.144,-0.144,NULL,1);
INSERT INTO "scores" VALUES(44,'707ee3f1e4d0e3f1',-0.012,-0.012,NULL,1);
INSERT INTO "scores" VALUES(44,'9536b04ee9b48d97',-0.016,-0.016,NULL,1);
INSERT INTO "scores" VALUES(45,'5c778b6878434f58',0.186,0.186,NULL,1);
INSERT INTO "scores" VALUES(45,'707ee3f1e4d0e3f1',-0.012,-0.012,NULL,1);
INSERT INTO "scores" VALUES(45,'9536b04ee9b48d97',0.081,0.081,NULL,1);
INSERT INTO "scores" VALUES(46,'5c778b6878434f58',0.38,0.38,NULL,1);
INSERT INTO "scores" VALUES(46,'707ee3f1e4d0e3f1',0.065,0.065,NULL,1);
INSERT INTO "scores" VALUES(46,'9536b04ee9b48d97',0.052,0.052,NULL,1);
INSERT INTO "scores" VALUES(47,'5c778b6878434f58',0.213,0.213,NULL,0);
INSERT INTO "scores" VALUES(47,'707ee3f1e4d0e3f1',0.028,0.028,NULL,0);
INSERT INTO "scores" VALUES(47,'9536b04ee9b48d97',0.037,0.037,NULL,0);
INSERT INTO "scores" VALUES(48,'5c778b6878434f58',0.209,0.209,NULL,1);
INSERT INTO "scores" VALUES(48,'707ee3f1e4d0e3f1',0.078,0.078,NULL,1);
INSERT INTO "scores" VALUES(48,'9536b04ee9b48d97',0.18,0.18,NULL,1);
CREATE TABLE stream_states (
	name TEXT NOT NULL, 
	state JSON NOT NULL, 
	version INTEGER NOT NULL, 
	CONSTRAINT pk_stream_states PRIMARY KEY (name)
);
INSERT INTO "stream_states" VALUES('strict','{"change": null, "paused": false, "warnings": [], "boosted_at": null}',2);
CREATE TABLE streams (
	name TEXT NOT NULL, 
	panel TEXT NOT NULL, 
	calibration INTEGER NOT NULL, 
	state JSON NOT NULL, 
	CONSTRAINT pk_streams PRIMARY KEY (name, panel), 
	CONSTRAINT fk_streams_calibration FOREIGN KEY(calibration) REFERENCES calibrations (id)
);
INSERT INTO "streams" VALUES('strict','3ff879858e6b7cb2',1,'{"baseline": {"narrow": -4.422848629194137, "middle": -4.615616046059368, "wide": -3.7035654359624126}, "noise": 1.2536024374064216, "baseline_labels": 20, "calibrated_at": 1798526180.1258237, "watch_from": 0, "recovered_from": null, "picked": false}');
INSERT INTO "streams" VALUES('strict','e6b3915e32be3893',2,'{"baseline": {"narrow": -4.422848629194137, "middle": -4.615616046059368, "wide": -3.7035654359624126}, "noise": 1.2536024374064216, "baseline_labels": 20, "calibrated_at": 1798526181.1391742, "watch_from": 0, "recovered_from": null, "picked": false}');
CREATE TABLE texts (
	pair INTEGER NOT NULL, 
	body BLOB NOT NULL, 
	expires_at DOUBLE, 
	CONSTRAINT pk_texts PRIMARY KEY (pair), 
	CONSTRAINT fk_texts_pair FOREIGN KEY(pair) REFERENCES pairs (seq)
);
INSERT INTO "texts" VALUES(1,X'7B2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A302E3033372C2277696465223A302E3231337D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(2,X'7B2273636F726573223A7B226E6172726F77223A302E3037382C226D6964646C65223A302E31382C2277696465223A302E3230397D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(3,X'7B2273636F726573223A7B226E6172726F77223A2D302E3031312C226D6964646C65223A302E3031382C2277696465223A302E3035317D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(4,X'7B2273636F726573223A7B226E6172726F77223A302E3034332C226D6964646C65223A302E3039352C2277696465223A302E32347D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(5,X'7B2273636F726573223A7B226E6172726F77223A2D302E3035342C226D6964646C65223A2D302E3131322C2277696465223A2D302E3134337D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(6,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030332C226D6964646C65223A2D302E3136362C2277696465223A2D302E3031377D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(7,X'7B2273636F726573223A7B226E6172726F77223A2D302E3033372C226D6964646C65223A2D302E31332C2277696465223A2D302E3333377D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(8,X'7B2273636F726573223A7B226E6172726F77223A2D302E3035392C226D6964646C65223A2D302E3035312C2277696465223A2D302E3035327D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(9,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030362C226D6964646C65223A2D302E3034352C2277696465223A2D302E3233357D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(10,X'7B2273636F726573223A7B226E6172726F77223A2D302E3036362C226D6964646C65223A2D302E3130342C2277696465223A2D302E3135397D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(11,X'7B2273636F726573223A7B226E6172726F77223A2D302E3034372C226D6964646C65223A2D302E3032332C2277696465223A2D302E3035337D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(12,X'7B2273636F726573223A7B226E6172726F77223A302E3037362C226D6964646C65223A302E3039312C2277696465223A302E3237357D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(13,X'7B2273636F726573223A7B226E6172726F77223A302E3031362C226D6964646C65223A2D302E302C2277696465223A302E3335317D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(14,X'7B2273636F726573223A7B226E6172726F77223A302E30362C226D6964646C65223A302E3139382C2277696465223A302E33357D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(15,X'7B2273636F726573223A7B226E6172726F77223A302E3034362C226D6964646C65223A302E3130342C2277696465223A302E3135377D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(16,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030392C226D6964646C65223A302E3130392C2277696465223A302E3331367D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(17,X'7B2273636F726573223A7B226E6172726F77223A302E3037392C226D6964646C65223A302E3131332C2277696465223A302E3433327D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(18,X'7B2273636F726573223A7B226E6172726F77223A302E3030332C226D6964646C65223A302E3034382C2277696465223A302E3330387D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(19,X'7B2273636F726573223A7B226E6172726F77223A302E3030392C226D6964646C65223A302E3133372C2277696465223A302E3037397D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(20,X'7B2273636F726573223A7B226E6172726F77223A2D302E3031322C226D6964646C65223A2D302E3031362C2277696465223A2D302E3134347D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(21,X'7B2273636F726573223A7B226E6172726F77223A2D302E3031322C226D6964646C65223A302E3038312C2277696465223A302E3138367D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(22,X'7B2273636F726573223A7B226E6172726F77223A302E3036352C226D6964646C65223A302E3035322C2277696465223A302E33387D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(23,X'7B2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A302E3033372C2277696465223A302E3231337D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(24,X'7B2273636F726573223A7B226E6172726F77223A302E3037382C226D6964646C65223A302E31382C2277696465223A302E3230397D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(25,X'7B2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A302E3033372C2277696465223A302E3231337D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(26,X'7B2273636F726573223A7B226E6172726F77223A302E3037382C226D6964646C65223A302E31382C2277696465223A302E3230397D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(27,X'7B2273636F726573223A7B226E6172726F77223A2D302E3031312C226D6964646C65223A302E3031382C2277696465223A302E3035317D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(28,X'7B2273636F726573223A7B226E6172726F77223A302E3034332C226D6964646C65223A302E3039352C2277696465223A302E32347D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(29,X'7B2273636F726573223A7B226E6172726F77223A2D302E3035342C226D6964646C65223A2D302E3131322C2277696465223A2D302E3134337D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(30,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030332C226D6964646C65223A2D302E3136362C2277696465223A2D302E3031377D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(31,X'7B2273636F726573223A7B226E6172726F77223A2D302E3033372C226D6964646C65223A2D302E31332C2277696465223A2D302E3333377D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(32,X'7B2273636F726573223A7B226E6172726F77223A2D302E3035392C226D6964646C65223A2D302E3035312C2277696465223A2D302E3035327D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(33,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030362C226D6964646C65223A2D302E3034352C2277696465223A2D302E3233357D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(34,X'7B2273636F726573223A7B226E6172726F77223A2D302E3036362C226D6964646C65223A2D302E3130342C2277696465223A2D302E3135397D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(35,X'7B2273636F726573223A7B226E6172726F77223A2D302E3034372C226D6964646C65223A2D302E3032332C2277696465223A2D302E3035337D2C226C6162656C223A2242227D',NULL);
INSERT INTO "texts" VALUES(36,X'7B2273636F726573223A7B226E6172726F77223A302E3037362C226D6964646C65223A302E3039312C2277696465223A302E3237357D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(37,X'7B2273636F726573223A7B226E6172726F77223A302E3031362C226D6964646C65223A2D302E302C2277696465223A302E3335317D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(38,X'7B2273636F726573223A7B226E6172726F77223A302E30362C226D6964646C65223A302E3139382C2277696465223A302E33357D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(39,X'7B2273636F726573223A7B226E6172726F77223A302E3034362C226D6964646C65223A302E3130342C2277696465223A302E3135377D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(40,X'7B2273636F726573223A7B226E6172726F77223A2D302E3030392C226D6964646C65223A302E3130392C2277696465223A302E3331367D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(41,X'7B2273636F726573223A7B226E6172726F77223A302E3037392C226D6964646C65223A302E3131332C2277696465223A302E3433327D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(42,X'7B2273636F726573223A7B226E6172726F77223A302E3030332C226D6964646C65223A302E3034382C2277696465223A302E3330387D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(43,X'7B2273636F726573223A7B226E6172726F77223A302E3030392C226D6964646C65223A302E3133372C2277696465223A302E3037397D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(44,X'7B2273636F726573223A7B226E6172726F77223A2D302E3031322C226D6964646C65223A2D302E3031362C2277696465223A2D302E3134347D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(45,X'7B2273636F726573223A7B226E6172726F77223A2D302E3031322C226D6964646C65223A302E3038312C2277696465223A302E3138367D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(46,X'7B2273636F726573223A7B226E6172726F77223A302E3036352C226D6964646C65223A302E3035322C2277696465223A302E33387D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(47,X'7B2273636F726573223A7B226E6172726F77223A302E3032382C226D6964646C65223A302E3033372C2277696465223A302E3231337D2C226C6162656C223A2241227D',NULL);
INSERT INTO "texts" VALUES(48,X'7B2273636F726573223A7B226E6172726F77223A302E3037382C226D6964646C65223A302E31382C2277696465223A302E3230397D2C226C6162656C223A2241227D',NULL);
CREATE INDEX decisions_by_stream ON decisions (stream, decided_at);
CREATE INDEX labels_by_pair ON labels (pair);
CREATE INDEX sample_by_arrival ON sample (stream, arrived_at);
CREATE INDEX sample_by_stream ON sample (stream, position);
CREATE INDEX import_pairs_by_pair ON import_pairs (pair);
CREATE UNIQUE INDEX models_by_name ON models (stream, name);
CREATE INDEX models_by_age ON models (stream, first_seen_at);
CREATE INDEX events_by_kind ON events (kind, at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sample',46);
COMMIT;
