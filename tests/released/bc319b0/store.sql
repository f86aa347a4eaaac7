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
	had_parent BOOLEAN NOT NULL, tone TEXT, topic_id TEXT, link_title TEXT, answers INTEGER, marked_unanswered BOOLEAN, platform TEXT, permalink TEXT, 
	PRIMARY KEY (seq)
);
INSERT INTO "comments" VALUES(1,'t1_cd82c07cd','file:ca0e606832a5244c:1','We found that that team needs more time.','backfill','tiny-09e2c0a8','Not flagged: the score is under the threshold','user_0','user_0','place1','place1','t3_p1','t3_p1',NULL,NULL,1700000000,1798590230,0,0,0.088128,0.152,0,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(2,'t1_c6baa9455','file:ca0e606832a5244c:2','Because of course the bus works fine! /s','backfill','tiny-09e2c0a8','Marked as sarcasm by its author with /s (score 0.92)','user_1','user_1','place0','place0','t3_p1','t1_cd82c07cd',NULL,'{"body_sha256":"f2632bf832d276813a73fa23aa5ba0b655357172abf0baa9a880bc0220966b5e","spans":[{"start":0,"end":17,"weight":1.602}],"text":2.482,"author":0.0,"subreddit":0.0}',1700000000,1798590230,0,0,0.922876,0.152,1,NULL,1,1,0,1,'sarcasm',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(3,'t1_c82e2e662','file:ca0e606832a5244c:3','My neighbour says this patch costs too much.','backfill','tiny-09e2c0a8','Not flagged: the score is under the threshold','user_1','user_1','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798590230,1,1,0.074722,0.152,0,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(4,'forum:c7a024204','file:ca0e606832a5244c:4','We found that this patch was late again.','backfill','tiny-09e2c0a8','Not flagged: the score is under the threshold','user_1','forum:user_1','place0','forum:place0','forum:t3_p1','forum:t1_cd82c07cd',NULL,NULL,1700000000,1798590230,0,0,0.087977,0.152,0,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,'forum','https://forum.example/c/3');
INSERT INTO "comments" VALUES(5,'t1_ce87a1613','file:ca0e606832a5244c:5','In my experience my oven works fine.','backfill','tiny-09e2c0a8','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798590230,1,2,0.061787,0.152,0,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(6,'t1_c81332876','file:ca0e606832a5244c:6','Well obviously that team was late again! /s','backfill','tiny-09e2c0a8','Marked as sarcasm by its author with /s (score 0.88)','user_2','user_2','place1','place1','t3_p1','t1_ce87a1613',NULL,'{"body_sha256":"222cdc77b10903b088b5cc56b4801cd687ae9dae75e659fc29720315283cf1a0","spans":[{"start":0,"end":19,"weight":1.077}],"text":1.968,"author":0.0,"subreddit":-0.0}',1700000000,1798590230,0,1,0.877395,0.152,1,NULL,1,1,0,1,'sarcasm',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(7,'t1_c48268673','file:ca0e606832a5244c:7','Yeah, because that team needs more time! /s','backfill','tiny-09e2c0a8','Marked as sarcasm by its author with /s (score 0.92)','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,'{"body_sha256":"ce91b75be1ba8a1699a69ce73b27685219bdc474507270b98084df0e82ed63d0","spans":[{"start":0,"end":18,"weight":1.301}],"text":2.401,"author":-0.007,"subreddit":0.0}',1700000000,1798590230,2,3,0.916334,0.152,1,NULL,1,1,0,0,'sarcasm',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(8,'t1_cc17c6279','file:ca0e606832a5244c:8','Oh sure, the bus helps everyone! /s','backfill','tiny-09e2c0a8','Marked as sarcasm by its author with /s (score 0.94)','user_2','user_2','place0','place0','t3_p1','t1_cd82c07cd',NULL,'{"body_sha256":"e80077b6ec6c0e1f3e6b876b1eee15ecf883cdfa527b9e208e1c56c63047efaa","spans":[{"start":0,"end":12,"weight":1.787}],"text":2.722,"author":0.104,"subreddit":0.0}',1700000000,1798590230,1,4,0.944069,0.152,1,NULL,1,1,0,1,'sarcasm',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(9,'t1_ce6f4590b','file:ca0e606832a5244c:9','Oh sure, this patch works fine! /s','backfill','tiny-09e2c0a8','Marked as sarcasm by its author with /s (score 0.93)','user_2','user_2','place3','place3','t3_p1','t3_p1',NULL,'{"body_sha256":"3f82651e9fc92bd33f644e7a4b96e4f80af40874396351021b6e269c532aa861","spans":[{"start":0,"end":13,"weight":1.38}],"text":2.476,"author":0.177,"subreddit":0.0}',1700000000,1798590230,2,0,0.934212,0.152,1,NULL,1,1,0,0,'sarcasm',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "comments" VALUES(10,'t1_c4f65d4d9','file:ca0e606832a5244c:10','In my experience the printer needs more time.','backfill','tiny-09e2c0a8','Not flagged: the score is under the threshold','user_2','user_2','place1','place1','t3_p1','t1_ce6f4590b',NULL,NULL,1700000000,1798590230,3,2,0.079115,0.152,0,NULL,0,0,0,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE cursors (
	input TEXT NOT NULL, 
	cursor TEXT NOT NULL, 
	PRIMARY KEY (input)
);
CREATE TABLE deadpan_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT deadpan_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "deadpan_version" VALUES('0006');
CREATE TABLE documents (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	comments BIGINT NOT NULL, 
	judged BIGINT NOT NULL, 
	marked BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "documents" VALUES('all','',9,9,5,0);
INSERT INTO "documents" VALUES('all','forum',1,1,0,0);
INSERT INTO "documents" VALUES('subreddit','forum:place0',1,1,0,0);
INSERT INTO "documents" VALUES('subreddit','place0',5,5,3,0);
INSERT INTO "documents" VALUES('subreddit','place1',3,3,1,0);
INSERT INTO "documents" VALUES('subreddit','place3',1,1,1,0);
INSERT INTO "documents" VALUES('user','forum:user_1',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_0',3,3,1,0);
INSERT INTO "documents" VALUES('user','user_1',2,2,1,0);
INSERT INTO "documents" VALUES('user','user_2',4,4,3,0);
CREATE TABLE installation (
	salt BLOB NOT NULL, 
	erasures BIGINT NOT NULL, rewound_at BIGINT, 
	PRIMARY KEY (salt)
);
INSERT INTO "installation" VALUES(X'8DA83DF9D40A888326D959798914AACAA5A39BF46C6F5D2C150F64A120D33DD3',0,NULL);
CREATE TABLE positions (
	input TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	finished BOOLEAN NOT NULL, 
	PRIMARY KEY (input)
);
INSERT INTO "positions" VALUES('file:f2f130f0cc132d69',10,1);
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
CREATE TABLE tombstones (
	digest TEXT NOT NULL, 
	buried_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY (digest)
);
CREATE TABLE vectors (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	bundle TEXT NOT NULL, 
	generation BIGINT NOT NULL, 
	point BIGINT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "vectors" VALUES('user','user_1','embedders-79bd1806adc9',0,1,X'D82D21BF4526D53F965C5C3F3BB5523F63DFE3BF2694D6BEE4DB75BE729BC8BD');
INSERT INTO "vectors" VALUES('user','user_0','embedders-79bd1806adc9',0,2,X'42A7CBBF6004493F62D02BBF096C18BFED09E63E44926C3EDD27A83F31E9A03E');
INSERT INTO "vectors" VALUES('user','user_2','embedders-79bd1806adc9',0,2,X'E733913F6D3198BFC9EE8FBB9C101C3FEF080EBF11E3E03EC13889BEE737303F');
INSERT INTO "vectors" VALUES('subreddit','place0','embedders-79bd1806adc9',0,4,X'87D442BF7331783F5955A2BF455986BF610BDBBEAA44B8BFE63538BB85CC5C3F');
INSERT INTO "vectors" VALUES('subreddit','place1','embedders-79bd1806adc9',0,2,X'CB2949BD01E950BF4EC85ABF2A652F3FD040493F4B8AFC3E4BEF053F89D8413F');
CREATE UNIQUE INDEX comments_by_id ON comments (id);
CREATE INDEX comments_by_author ON comments (author_key, seq);
CREATE INDEX comments_by_subreddit ON comments (subreddit_key, seq);
CREATE INDEX flags_by_subreddit ON comments (subreddit_key, seq) WHERE flagged = 1;
CREATE INDEX comments_with_feedback ON comments (feedback) WHERE feedback IS NOT NULL;
CREATE INDEX tombstones_by_expiry ON tombstones (expires_at);
CREATE INDEX replies_by_parent ON comments (parent_id) WHERE parent_text IS NOT NULL;
CREATE INDEX flags_for_review ON comments (subreddit_key, model, answers, score, threshold, created_utc, scored_at, seq, flagged) WHERE flagged = 1;
COMMIT;
