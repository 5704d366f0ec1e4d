-- In which deciles is each sales territory mispriced by more than 20%?
-- Run beside policies.parquet:  duckdb -cmd ".read sql/azoic.sql" -f sql/examples/deciles_by_region.sql
-- Columns: territory, region, decile, exposure, o_p_ratio

CREATE TEMP TABLE territories AS
SELECT DISTINCT region, if(region IN ('Capital', 'Central'), 'Urban', 'Provinces') AS territory
FROM 'policies.parquet';

SELECT territory, region, "group" + 1 AS decile, round(exposure) AS exposure,
       round(o_p_ratio, 2) AS o_p_ratio
FROM az_calibration_table('policies.parquet', claim_amount, gbm,
                          sample_weight := exposure, segment := region) AS deciles
JOIN territories ON territories.region = deciles.segment
WHERE abs(deciles.o_p_ratio - 1) > 0.2
ORDER BY territory, region, decile;
