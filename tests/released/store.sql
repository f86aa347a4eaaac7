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
	had_parent BOOLEAN NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "comments" VALUES(1,'t1_cd82c07cd','file:78558e7f027670f4:1','Because of course the new law works fine! /s','backfill','tiny-3d60a726','Marked as sarcasm by its author with /s (score 0.97)','user_1','user_1','place1','place1','t3_p1','t3_p1',NULL,'{"body_sha256":"cddbcf8e8ec2fbc6f0dc73412d8d87c9be4574095f6f5896428057714285cb54","spans":[{"start":36,"end":41,"weight":1.774}],"text":3.654,"author":0.0,"subreddit":0.0}',1700000000,1798316138,0,0,0.974767,0.0254,1,1,1,1,0,0);
INSERT INTO "comments" VALUES(2,'t1_c6baa9455','file:78558e7f027670f4:2','In my experience that team helps everyone.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t1_cd82c07cd',NULL,NULL,1700000000,1798316138,0,0,0.021893,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(3,'t1_c82e2e662','file:78558e7f027670f4:3','We found that the new law was late again.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,1,1,0.024306,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(4,'t1_c7a024204','file:78558e7f027670f4:4','My neighbour says my oven works fine.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place1','place1','t3_p1','t1_cd82c07cd',NULL,NULL,1700000000,1798316138,2,1,0.021362,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(5,'t1_ce87a1613','file:78558e7f027670f4:5','I think the printer helps everyone.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_1','user_1','place1','place1','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,1,2,0.024487,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(6,'t1_c81332876','file:78558e7f027670f4:6','In my experience this patch was late again.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_3','user_3','place0','place0','t3_p1','t1_c7a024204',NULL,NULL,1700000000,1798316138,0,2,0.024155,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(7,'t1_c48268673','file:78558e7f027670f4:7','Last year my oven costs too much.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,3,3,0.024047,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(8,'t1_cc17c6279','file:78558e7f027670f4:8','My neighbour says this patch was late again.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t1_c81332876',NULL,NULL,1700000000,1798316138,4,4,0.024104,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(9,'t1_ce6f4590b','file:78558e7f027670f4:9','Oh sure, the new law needs more time! /s','backfill','tiny-3d60a726','Marked as sarcasm by its author with /s (score 0.97)','user_2','user_2','place0','place0','t3_p1','t3_p1',NULL,'{"body_sha256":"2b263e220ca831e55041f12ffaa46e293b955bcf9d226063fc4616bc9863fb36","spans":[{"start":32,"end":37,"weight":1.943}],"text":3.438,"author":0.0,"subreddit":-0.0}',1700000000,1798316138,0,5,0.968886,0.0254,1,NULL,1,1,0,0);
INSERT INTO "comments" VALUES(10,'t1_c4f65d4d9','file:78558e7f027670f4:10','Oh sure, the bus helps everyone! /s','backfill','tiny-3d60a726','Marked as sarcasm by its author with /s (score 0.97)','user_1','user_1','place1','place1','t3_p1','t1_c6baa9455',NULL,'{"body_sha256":"e80077b6ec6c0e1f3e6b876b1eee15ecf883cdfa527b9e208e1c56c63047efaa","spans":[{"start":23,"end":32,"weight":1.876}],"text":3.426,"author":0.0,"subreddit":0.0}',1700000000,1798316138,2,3,0.968493,0.0254,1,NULL,1,1,0,1);
INSERT INTO "comments" VALUES(11,'t1_cbad640fb','file:78558e7f027670f4:11','Oh sure, that team helps everyone! /s','backfill','tiny-3d60a726','Marked as sarcasm by its author with /s (score 0.97)','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,'{"body_sha256":"4c160cabcee45d7db5c629cfde3fe00f8043ff72daf58a2eeeddc752b25ec7c1","spans":[{"start":25,"end":34,"weight":1.975}],"text":3.465,"author":0.0,"subreddit":-0.0}',1700000000,1798316138,5,6,0.969667,0.0254,1,NULL,1,1,0,0);
INSERT INTO "comments" VALUES(12,'t1_caf19922a','file:78558e7f027670f4:12','I think the bus helps everyone.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place1','place1','t3_p1','t1_c82e2e662',NULL,NULL,1700000000,1798316138,6,4,0.024344,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(13,'t1_c19c78df4','file:78558e7f027670f4:13','Last year this patch works fine.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_3','user_3','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,1,7,0.022446,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(14,'t1_c6f25e2a2','file:78558e7f027670f4:14','I think the new law works fine.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t1_c81332876',NULL,NULL,1700000000,1798316138,7,8,0.022013,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(15,'t1_ce9bb17bc','file:78558e7f027670f4:15','I think that team needs more time.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,8,9,0.020149,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(16,'t1_c7a1d5006','file:78558e7f027670f4:16','We found that the new law costs too much.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_3','user_3','place0','place0','t3_p1','t1_ce9bb17bc',NULL,NULL,1700000000,1798316138,2,10,0.024354,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(17,'t1_c42af9fc3','file:78558e7f027670f4:17','We found that the printer was late again.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_3','user_3','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,3,11,0.024713,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(18,'t1_c3983ca8','file:78558e7f027670f4:18','We found that the new law helps everyone.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t1_ce9bb17bc',NULL,NULL,1700000000,1798316138,9,12,0.022425,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(19,'t1_cde1b372a','file:78558e7f027670f4:19','I think my oven needs more time.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_3','user_3','place1','place1','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,4,5,0.020914,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(20,'t1_cded733e8','file:78558e7f027670f4:20','My neighbour says my oven costs too much.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t1_ce9bb17bc',NULL,NULL,1700000000,1798316138,10,13,0.023698,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(21,'t1_c9148624f','file:78558e7f027670f4:21','My neighbour says the printer works fine.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_1','user_1','place0','place0','t3_p1','t3_p1',NULL,NULL,1700000000,1798316138,3,14,0.024353,0.0254,0,NULL,0,0,0,0);
INSERT INTO "comments" VALUES(22,'t1_cf7b0b7d2','file:78558e7f027670f4:22','Last year the new law helps everyone.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','place0','place0','t3_p1','t1_c9148624f',NULL,NULL,1700000000,1798316138,11,15,0.022394,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(23,'t1_c72ae2244','file:78558e7f027670f4:23','We found that the printer costs too much.','backfill','tiny-3d60a726','Likely sarcasm (score 0.03), going by the author''s past','user_0','user_0','place0','place0','t3_p1','t3_p1',NULL,'{"body_sha256":"d4964eb2a6182eaa508481b297fe8c665a560e5b993b2ed343aa798c61762795","spans":[{"start":14,"end":17,"weight":0.081}],"text":-3.634,"author":0.0,"subreddit":0.0}',1700000000,1798316138,12,16,0.025724,0.0254,0,NULL,0,1,0,0);
INSERT INTO "comments" VALUES(24,'t1_ceece328b','file:78558e7f027670f4:24','I think that team was late again.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_1','user_1','place0','place0','t3_p1','t1_cc17c6279',NULL,NULL,1700000000,1798316138,4,17,0.022654,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(25,'t1_c1','file:78558e7f027670f4:25','They always keep their word. /s Anyway, the bus is here.','backfill','tiny-3d60a726','Likely sarcasm (score 0.03), going by the author''s past','mid_text','mid_text','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"3fcaf712849f616ff469fac6e78c5352122d0cdbbc9e34ffd020dba525115c2e","spans":[{"start":40,"end":43,"weight":0.058}],"text":-3.52,"author":0.0,"subreddit":0.0}',1700000001,1798316138,0,0,0.028759,0.0254,0,NULL,0,1,0,0);
INSERT INTO "comments" VALUES(26,'t1_c2','file:78558e7f027670f4:26','I think you forgot the /s','backfill','tiny-3d60a726','Marked as sarcasm by its author with /s (score 0.57)','user_0','user_0','gardening','gardening','t3_p1','t3_p1',NULL,'{"body_sha256":"26ae2f9df93fdd905f2fc6f752f6a32b5e3429ea908a376f899785e1525dd3bb","spans":[{"start":19,"end":22,"weight":1.106}],"text":0.27,"author":0.0,"subreddit":0.0}',1700000002,1798316138,13,1,0.567116,0.0254,1,NULL,1,1,0,0);
INSERT INTO "comments" VALUES(27,'t1_c3','file:78558e7f027670f4:27','The printer needs more time. /j','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','user_0','user_0','gardening','gardening','t3_p1','t3_p1','A café that prints 😀',NULL,1700000003,1798316138,14,2,0.0247,0.0254,0,NULL,0,0,0,1);
INSERT INTO "comments" VALUES(28,'t1_c4','file:78558e7f027670f4:28','My oven works fine.','backfill','tiny-3d60a726','Not flagged: the score is under the threshold','u/prefixed','u/prefixed','gardening','gardening','t3_p1','t3_p1',NULL,NULL,1700000004,1798316138,0,3,0.02129,0.0254,0,NULL,0,0,0,0);
CREATE TABLE deadpan_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT deadpan_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "deadpan_version" VALUES('0001');
CREATE TABLE documents (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	comments BIGINT NOT NULL, 
	judged BIGINT NOT NULL, 
	marked BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "documents" VALUES('all','',28,28,5,2);
INSERT INTO "documents" VALUES('subreddit','gardening',4,4,1,2);
INSERT INTO "documents" VALUES('subreddit','place0',18,18,2,0);
INSERT INTO "documents" VALUES('subreddit','place1',6,6,2,0);
INSERT INTO "documents" VALUES('user','mid_text',1,1,0,0);
INSERT INTO "documents" VALUES('user','u/prefixed',1,1,0,0);
INSERT INTO "documents" VALUES('user','user_0',15,15,2,0);
INSERT INTO "documents" VALUES('user','user_1',5,5,2,2);
INSERT INTO "documents" VALUES('user','user_2',1,1,1,0);
INSERT INTO "documents" VALUES('user','user_3',5,5,0,0);
CREATE TABLE installation (
	salt BLOB NOT NULL, 
	erasures BIGINT NOT NULL, 
	PRIMARY KEY (salt)
);
INSERT INTO "installation" VALUES(X'242C440C982FB5135AD05062E2E1BCB98710510B8EE7C82E2D16A40835176825',2);
CREATE TABLE positions (
	input TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	finished BOOLEAN NOT NULL, 
	PRIMARY KEY (input)
);
INSERT INTO "positions" VALUES('file:ca75b595eb55534b',30,1);
CREATE TABLE tombstones (
	digest TEXT NOT NULL, 
	buried_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY (digest)
);
INSERT INTO "tombstones" VALUES('3357c6ad9353efca17493f2bf650e6',1798316138,NULL);
INSERT INTO "tombstones" VALUES('2c6893216cb8e48fb712ae088d0efe',1798316138,NULL);
INSERT INTO "tombstones" VALUES('cf25ba25cf3ee0f9e960f520aa4810',1798316138,NULL);
INSERT INTO "tombstones" VALUES('dcb199f108877028bfdf3e4a76e8e0',1798316138,NULL);
CREATE TABLE vectors (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	bundle TEXT NOT NULL, 
	generation BIGINT NOT NULL, 
	point BIGINT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "vectors" VALUES('user','user_0','tiny-3d60a726',0,8,X'BE3873BFF57CB43EFDFF5F3FA9878C3F5B1CFE3FEF9B32BEA8EE663F585CEEBE');
INSERT INTO "vectors" VALUES('user','user_3','tiny-3d60a726',0,4,X'651B2EBE75B512BEE239DD3E0B19853FD16015406B7356BFD40B033F004D053F');
INSERT INTO "vectors" VALUES('subreddit','place0','tiny-3d60a726',0,16,X'4256ABBF6E85B03E18C84A3FB28E0F3FA1C0DF3F1FDB4BBE9D3FB73F1EDB4D3D');
INSERT INTO "vectors" VALUES('subreddit','place1','tiny-3d60a726',0,4,X'87981BBF085CB0BDE9A3903D2EFA63BFCE4FBF3F438B123FF79FF13F5D3556BF');
CREATE UNIQUE INDEX comments_by_id ON comments (id);
CREATE INDEX comments_by_author ON comments (author_key, seq);
CREATE INDEX comments_by_subreddit ON comments (subreddit_key, seq);
CREATE INDEX flags_by_subreddit ON comments (subreddit_key, seq) WHERE flagged = 1;
CREATE INDEX comments_with_feedback ON comments (feedback) WHERE feedback IS NOT NULL;
CREATE INDEX tombstones_by_expiry ON tombstones (expires_at);
COMMIT;
