-- Gives each service a role that owns its own schema, may read the journal, and can reach nothing
-- else. Run it as a superuser in Footwatch's database, and then give each role a password.
-- It is safe to repeat, and to run while Footwatch is in use.
DO $$
DECLARE
  -- Roles belong to the whole server, so each installation on it needs a prefix of its own.
  prefix text := 'footwatch_';
  services text[] := ARRAY['gateway', 'risk', 'survival', 'wound', 'healing', 'care'];
  -- The role in database.secretName, which runs the migrations and the commands.
  owner name := (SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = current_database());
  service text;
  service_role name;
BEGIN
  EXECUTE format('CREATE SCHEMA IF NOT EXISTS footwatch_journal AUTHORIZATION %I', owner);

  FOREACH service IN ARRAY services LOOP
    service_role := prefix || service;
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = service_role) THEN
      EXECUTE format('CREATE ROLE %I LOGIN', service_role);
    END IF;
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), service_role);

    -- The owner has the rights of every service. No service has the owner's.
    EXECUTE format('GRANT %I TO %I', service_role, owner);
    -- The next `footwatch migrate` gives this role the tables in its schema.
    EXECUTE format('CREATE SCHEMA IF NOT EXISTS %I', 'footwatch_' || service);
    EXECUTE format('ALTER SCHEMA %I OWNER TO %I', 'footwatch_' || service, service_role);

    -- A service reads the journal, so that it never starts on a database that is partly restored.
    EXECUTE format('GRANT USAGE ON SCHEMA footwatch_journal TO %I', service_role);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA footwatch_journal TO %I', service_role);
    EXECUTE format(
      'ALTER DEFAULT PRIVILEGES FOR ROLE %I IN SCHEMA footwatch_journal GRANT SELECT ON TABLES TO %I',
      owner, service_role);
  END LOOP;
END
$$;
