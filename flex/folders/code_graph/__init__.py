"""Works out, at query time, which definition each call and import means."""
