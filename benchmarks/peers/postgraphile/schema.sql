-- What PostGraphile serves: functions over the same tables. It is spared authentication
-- (the viewer is an argument, so a page needs no transaction), visibility and pageInfo.
DROP SCHEMA IF EXISTS feed CASCADE;
CREATE SCHEMA feed;

CREATE TYPE feed.author AS (id text, handle text, display_name text, avatar_url text);
CREATE TYPE feed.post AS (id text, text text, created_at timestamptz, author feed.author);

-- A plain LATERAL would read 20 ids from each followee. Only the 20 who posted last can be on the
-- page, and only with ids down to the 20th's, so this probes each followee once.
CREATE FUNCTION feed.home_timeline(viewer int, size int) RETURNS SETOF feed.post
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    WITH latest AS MATERIALIZED (
        SELECT source.author_id, newest.id
        FROM (SELECT followee_id FROM follows WHERE follower_id = viewer
              UNION ALL SELECT viewer) AS source (author_id),
        LATERAL (SELECT id FROM post_index WHERE author_id = source.author_id
                 ORDER BY id DESC LIMIT 1) AS newest
        ORDER BY newest.id DESC LIMIT size
    ), page AS MATERIALIZED (
        SELECT recent.id FROM latest, LATERAL (
            SELECT id FROM post_index WHERE author_id = latest.author_id
              AND id >= coalesce((SELECT id FROM latest ORDER BY id DESC OFFSET size - 1), 0)
            ORDER BY id DESC LIMIT size
        ) AS recent
        ORDER BY recent.id DESC LIMIT size
    )
    SELECT 'p' || page.id, post.text, to_timestamp((page.id >> 21) / 1000.0), (
        SELECT ('u' || id, handle, coalesce(display_name, handle), avatar_url)::feed.author
        FROM users WHERE id = post.author_id
    )
    FROM page, LATERAL (SELECT text, author_id FROM posts WHERE id = page.id LIMIT 1) AS post
    ORDER BY page.id DESC;
END $$;
COMMENT ON FUNCTION feed.home_timeline IS '@behavior +list -connection';

CREATE FUNCTION feed.create_post(author int, body text) RETURNS bigint LANGUAGE sql AS $$
    WITH post AS (
        INSERT INTO posts (id, author_id, text) VALUES (next_post_id(false), author, body)
        RETURNING author_id, id
    ) INSERT INTO post_index SELECT * FROM post RETURNING id
$$;
