BEGIN TRANSACTION;
CREATE TABLE comments (
	seq INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	body TEXT NOT NULL, 
	source TEXT NOT NULL, 
	model TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	author TEXT, 
	author_key TEXT, 
	subreddit TEXT, 
	subreddit_key TEXT, 
	link_id TEXT, 
	parent_id TEXT, 
	parent_text TEXT, 
	evidence TEXT, 
	created_utc BIGINT, 
	scored_at BIGINT NOT NULL, 
	author_comments BIGINT NOT NULL, 
	subreddit_comments BIGINT NOT NULL, 
	score DOUBLE NOT NULL, 
	threshold DOUBLE NOT NULL, 
	marked BOOLEAN, 
	feedback BOOLEAN, 
	marker BOOLEAN NOT NULL, 
	flagged BOOLEAN NOT NULL, 
	actionable BOOLEAN NOT NULL, 
	had_parent BOOLEAN NOT NULL, tone TEXT, topic_id TEXT, link_title TEXT, answers INTEGER, marked_unanswered BOOLEAN, platform TEXT, permalink TEXT, probability DOUBLE, edited_utc BIGINT, grader TEXT, grade INTEGER, hostile BOOLEAN, sampled BOOLEAN, 
	PRIMARY KEY (seq)
);
INSERT INTO "comments" VALUES(1,'t1_c0','feed:0','Yeah, because posting about the bus will fix everything.','live','cascade-b8e2461b','Likely sarcasm (score 0.98): ready agreement in the opening words','user_0','user_0','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"53dc838af51a4cc179baf9571699e7fa71cc7928c1230942de691634a3602ee6","spans":[{"start":0,"end":21,"weight":3.262}],"text":3.931,"author":0.0,"subreddit":0.0}',1798715944,1798715949,0,0,0.980753,0.9113,0,NULL,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0.962679,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(2,'t1_c1','feed:1','Yeah, because posting about this patch will fix everything.','live','cascade-b8e2461b','Likely sarcasm (score 0.97): ready agreement in the opening words','user_1','user_1','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"d42cc1f17590b80aadce2313eab1ba82d78d04da1d0b89f480c97acef903844d","spans":[{"start":0,"end":21,"weight":3.399}],"text":3.413,"author":0.0,"subreddit":-0.011}',1798715944,1798715949,0,1,0.967783,0.9113,0,NULL,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0.91731,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(3,'t1_c2','feed:2','Yeah, because posting about the new law will fix everything.','live','cascade-b8e2461b','Likely sarcasm (score 0.97): ready agreement in the opening words','user_2','user_2','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"be207e05afa2cbaa7528f02983af80644ffa37b93d1db5de81d6876919d833a2","spans":[{"start":0,"end":21,"weight":3.243}],"text":3.651,"author":0.0,"subreddit":-0.014}',1798715944,1798715949,0,2,0.974335,0.9113,0,NULL,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0.941596,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(4,'t1_c3','feed:3','Yeah, because posting about my oven will fix everything.','live','cascade-b8e2461b','Likely sarcasm (score 0.98): ready agreement in the opening words','user_3','user_3','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"aff74600c6b932deece65a1a31fce18b0739b68cf4806ecee250067a95896239","spans":[{"start":0,"end":21,"weight":3.285}],"text":3.68,"author":0.0,"subreddit":-0.014}',1798715944,1798715949,0,3,0.975051,0.9113,0,NULL,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0.944092,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(5,'t1_c4','feed:4','Yeah, because posting about that team will fix everything.','live','cascade-b8e2461b','Likely sarcasm (score 0.98): ready agreement in the opening words','user_4','user_4','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"89a81045a4e40865c390504320d1be6600057437339c151e702966c3f04e418a","spans":[{"start":0,"end":21,"weight":3.144}],"text":3.738,"author":0.0,"subreddit":-0.012}',1798715944,1798715949,0,4,0.976479,0.9113,0,NULL,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0.948971,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(6,'t1_c5','feed:5','Yeah, because posting about the printer will fix everything.','live','cascade-b8e2461b','Likely sarcasm (score 0.97): ready agreement in the opening words','user_5','user_5','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"407ed69c83e723298e5a65e01111d39e0b9aff5a993b1f4668e7d06c005826ba","spans":[{"start":0,"end":21,"weight":3.288}],"text":3.625,"author":0.0,"subreddit":-0.012}',1798715944,1798715949,0,5,0.973746,0.9113,0,NULL,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0.939516,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(7,'k3x9a1','bare:0','Lovely. /s','backfill','cascade-b8e2461b','Marked as sarcasm by its author with /s (score 0.54)','maple_wren','maple_wren','gardening','gardening','t3_p2','t3_p2',NULL,'{"body_sha256":"ee52ad663eea43c2a13d94c963c895f6ae2d26f4e035efccbd884cea8d78fd32","spans":[{"start":0,"end":7,"weight":0.311}],"text":0.167,"author":0.0,"subreddit":-0.012}',1700000000,1798715949,0,6,0.538748,0.9113,1,1,1,1,0,0,'sarcasm',NULL,NULL,1,1,NULL,NULL,0.058475,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(8,'17','own:0','Is the bus late?','backfill','cascade-b8e2461b','Not flagged: the score is under the threshold','ash_newt','ash_newt','forum','forum',NULL,NULL,NULL,NULL,NULL,1798715949,0,0,0.257195,0.9113,0,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,'unknown',NULL,0.008832,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(9,'18','own:1','Never. /s','backfill','cascade-b8e2461b','Marked as sarcasm by its author with /s (score 0.26)','ash_newt','ash_newt','forum','forum',NULL,'t1_17',NULL,'{"body_sha256":"102ea1d767e99373d84ffab135cfb953cd5944d2542d782d935759d862e347b6","spans":[],"text":-1.031,"author":-0.013,"subreddit":0.009}',NULL,1798715949,1,1,0.262277,0.9113,1,NULL,1,1,0,0,'sarcasm',NULL,NULL,NULL,NULL,'unknown',NULL,0.009209,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE cursors (
	input TEXT NOT NULL, 
	cursor TEXT NOT NULL, 
	PRIMARY KEY (input)
);
CREATE TABLE deadpan_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT deadpan_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "deadpan_version" VALUES('0011');
CREATE TABLE documents (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	comments BIGINT NOT NULL, 
	judged BIGINT NOT NULL, 
	marked BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "documents" VALUES('all','',9,9,2,2);
INSERT INTO "documents" VALUES('subreddit','gardening',7,7,1,2);
INSERT INTO "documents" VALUES('user','user_0',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_1',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_2',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_3',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_4',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_5',1,1,0,0);
INSERT INTO "documents" VALUES('user','maple_wren',1,1,1,2);
INSERT INTO "documents" VALUES('subreddit','forum',2,2,1,0);
INSERT INTO "documents" VALUES('user','ash_newt',2,2,1,0);
CREATE TABLE grade_requests (
	digest TEXT NOT NULL, 
	asked_at BIGINT NOT NULL, 
	finished BOOLEAN NOT NULL, 
	grade INTEGER, 
	hostile BOOLEAN, 
	PRIMARY KEY (digest)
);
INSERT INTO "grade_requests" VALUES('000000000000000000000000000000',1798715958,0,NULL,NULL);
CREATE TABLE installation (
	salt BLOB NOT NULL, 
	erasures BIGINT NOT NULL, rewound_at BIGINT, retention BIGINT, erased_seq BIGINT, 
	PRIMARY KEY (salt)
);
INSERT INTO "installation" VALUES(X'EAB47FC2EE31B67DD950FF8A00A88189324250B21FBAEE22097F39C3C7239776',2,NULL,NULL,11);
CREATE TABLE outbox (
	comment_id TEXT NOT NULL, 
	sources TEXT NOT NULL, 
	PRIMARY KEY (comment_id)
);
INSERT INTO "outbox" VALUES('k3x9a1','pipe');
CREATE TABLE past_verdicts (
	subreddit_key TEXT, 
	model TEXT NOT NULL, 
	score DOUBLE NOT NULL, 
	threshold DOUBLE NOT NULL, 
	flagged BOOLEAN NOT NULL, 
	feedback BOOLEAN, 
	created_utc BIGINT, 
	scored_at BIGINT NOT NULL
, grade INTEGER);
INSERT INTO "past_verdicts" VALUES('gardening','cascade-b8e2461b',0.569,0.9113,1,NULL,1699920000,1798675200,NULL);
CREATE TABLE pile_ons (
	link_id TEXT NOT NULL, 
	subreddit_key TEXT, 
	link TEXT, 
	found_at BIGINT NOT NULL, 
	authors INTEGER NOT NULL, 
	actionable BOOLEAN NOT NULL, 
	PRIMARY KEY (link_id)
);
INSERT INTO "pile_ons" VALUES('t3_p1','gardening','https://www.reddit.com/comments/p1/_/c5/',1798715949,6,1);
CREATE TABLE positions (
	input TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	finished BOOLEAN NOT NULL, 
	PRIMARY KEY (input)
);
INSERT INTO "positions" VALUES('file:a3b4b43de2a16e06',3,1);
CREATE TABLE reviewers (
	name TEXT NOT NULL, 
	token_sha256 TEXT NOT NULL, 
	subreddits TEXT NOT NULL, 
	added_at BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE reviews (
	comment_id TEXT NOT NULL, 
	reviewer TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	answered_at BIGINT, 
	PRIMARY KEY (comment_id, reviewer)
);
INSERT INTO "reviews" VALUES('k3x9a1','','sarcastic',1798715958);
CREATE TABLE tombstones (
	digest TEXT NOT NULL, 
	buried_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY (digest)
);
INSERT INTO "tombstones" VALUES('5be6e5afff61cee23e107721b9dfce',1798715958,NULL);
INSERT INTO "tombstones" VALUES('114a3169fcdc3bd2918be575afd203',1798715958,NULL);
CREATE TABLE vectors (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	bundle TEXT NOT NULL, 
	generation BIGINT NOT NULL, 
	point BIGINT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "vectors" VALUES('subreddit','forum','embedders-acf9e9fcd1ec',0,1,X'C712E4BFEBB904BF3DF0873F9C041EBF83CF08BF3D2504C09C329ABE57A0C6BF56C292BEC304A83FF210D2BED2ABA73F53F6BCBF5F84DDBED58267BF587252BFF898873FE0B851BE866BB3BF2B0F2C3F71FC21C0FC8F6A3EDB3C63BF6478B73E4325443ECF2B6F3F563178BF6E55053F107761BF019CAFBE19CD023F23D875BF743E9DBF537E6BBD581494BEF0018B3F1087BEBFF476ED3E9A300BBF69C6853E6613A73D1D32793FFE0117BEE94CD0BDD3B447BFCB3C7CBEA61754BFB21D573E0895BBBF4FA10F3F60A21A3F37D7E73F2A31013DD018D53E261CC2BDD4069BBE779AEFBED6C5EA3E8732863F503CF63E2AA4473DF254A5BF8E91F5BF195D373FD2F3E03E93E1D23E941611BEF5E610C00F4A363FCF12433F61A21DBECCD671BBC76D433F1AFCB9BF78789FBE5D04A1BFB9ECCB3F14FC4ABF9D842840D2886CBF49C1903E0F64BB3F2BA18C3EEC64FE3CE017FABEE70F643FAD35CB3ECB70C93D0B65BA3E60573D40F49D99BF05AFB93F806644BE4E31A53EFB2B023F0774743F4027BDBEF242F8BF86C6BB3E08AEAC3E');
CREATE UNIQUE INDEX comments_by_id ON comments (id);
CREATE INDEX comments_by_author ON comments (author_key, seq);
CREATE INDEX comments_by_subreddit ON comments (subreddit_key, seq);
CREATE INDEX flags_by_subreddit ON comments (subreddit_key, seq) WHERE flagged = 1;
CREATE INDEX comments_with_feedback ON comments (feedback) WHERE feedback IS NOT NULL;
CREATE INDEX tombstones_by_expiry ON tombstones (expires_at);
CREATE INDEX replies_by_parent ON comments (parent_id) WHERE parent_text IS NOT NULL;
CREATE INDEX flags_for_review ON comments (subreddit_key, model, answers, score, threshold, created_utc, scored_at, seq, flagged) WHERE flagged = 1;
CREATE INDEX past_verdicts_by_subreddit ON past_verdicts (subreddit_key);
CREATE INDEX grade_requests_by_time ON grade_requests (asked_at);
CREATE INDEX live_comments_by_thread ON comments (link_id, seq) WHERE source = 'live';
COMMIT;
