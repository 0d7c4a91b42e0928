"""Takes out what was known only for the sake of messages that have been forgotten."""

import apsw


def drop_orphans(db: apsw.Connection) -> None:
    db.execute(
        """DELETE FROM _enrich_files WHERE path NOT IN (SELECT path FROM _edges_file);
        DELETE FROM _sync_paths WHERE path NOT IN (SELECT path FROM _edges_file);
        DELETE FROM _edges_url WHERE n NOT IN (SELECT n FROM _raw_messages);
        UPDATE _raw_sessions SET root_commit = NULL WHERE NOT message_count;
        DELETE FROM _enrich_repositories WHERE git_root NOT IN
            (SELECT git_root FROM _raw_sessions WHERE message_count AND git_root IS NOT NULL);
        DELETE FROM _enrich_renames WHERE project_root NOT IN (SELECT project_root FROM _enrich_projects)"""
    )
